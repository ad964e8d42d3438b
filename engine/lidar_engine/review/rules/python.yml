# `rule` and `constraints` are ast-grep's; the other keys are in rulebook.py.
parts:
  - &first_argument
    has: {field: arguments, has: {nthChild: {position: 1, ofRule: {not: {kind: comment}}}, pattern: $VALUE}}
  # A library that offers the choice does not make it.
  - &not_on_request
    not:
      inside:
        stopBy: end
        any: [{kind: if_statement}, {kind: elif_clause}, {kind: conditional_expression}]
        has: {regex: '(?i)secure|verif|valid|ignore|skip|check|self.?signed|cert|sslmode', not: {any: [{kind: block}, {kind: else_clause}, {kind: elif_clause}, {kind: call}, {kind: comment}]}}

rules:
  - id: eval
    hint: '\be(?:val|xec)\s*\('
    when: variable
    rule:
      kind: call
      all:
        - has: {field: function, regex: '\A(builtins\.)?(eval|exec)\z'}
        - *first_argument

  - id: shell-injection
    hint: 'system\(|popen\(|output\(|subprocess_shell\('
    when: variable
    rule:
      kind: call
      all:
        - has: {field: function, regex: '\A(os\.(system|popen)|subprocess\.get(status)?output|(asyncio\.)?create_subprocess_shell)\z'}
        - *first_argument
  - id: shell-injection
    hint: 'system\(|popen\('
    needs: 'from os import .*(?:system|popen)'
    when: variable
    rule:
      kind: call
      all: [{has: {field: function, regex: '\A(system|popen)\z'}}, *first_argument]
  - id: shell-injection
    hint: 'shell\s*=\s*True'
    when: variable
    rule:
      kind: call
      all:
        - has: {field: function, regex: '(run|call|check_output|Popen)\z'}
        - has: {field: arguments, has: {kind: keyword_argument, regex: '\Ashell *= *True\z'}}
        - *first_argument
  - id: shell-injection
    hint: '["'']-c["'']'
    when: variable
    rule: {pattern: '[$SHELL, $FLAG, $VALUE]', not: {inside: {stopBy: end, kind: comparison_operator}}}
    constraints:
      SHELL: {regex: '\A.(/.*/)?(ba|z|da)?sh.\z'}
      FLAG: {regex: '\A.-c.\z'}

  - id: sql-injection
    hint: *sql_hint
    when: sql value
    rule:
      any: [{kind: string}, {kind: concatenated_string}, {kind: binary_operator}, {kind: call, has: {field: function, regex: 'format\z'}}]
      regex: '(?i)\A[^a-z]{0,40}[fr]{0,2}[^a-z]{0,40}(select|insert|update|delete|with)\s'
  - id: sql-injection
    hint: *sql_hint
    when: sql
    rule:
      kind: call
      all:
        - has: {field: function, regex: '(\.(execute(many|script)?|exec_driver_sql|raw|query|fetch(row|val)?|sql)|read_sql(_query)?)\z'}
        - *first_argument

  - id: tls-off
    hint: '(?:verify|ssl|certs?)\s*=\s*False'
    rule:
      kind: keyword_argument
      all:
        - any:
            - regex: '\A(verify_ssl|ssl_verify|verify_certs|validate_certs?) *= *False\z'
            - regex: '\Averify *= *False\z'
              inside: {follows: {regex: '(?i-u)(get|post|put|patch|delete|head|options|request|send|stream|client|session|resource|transport)\z'}}
            - regex: '\Assl *= *False\z'
              inside: {follows: {regex: '(TCPConnector|session\.[a-z]+)\z'}}
        - *not_on_request
  - id: tls-off
    hint: '(?:\.verify|check_hostname)\s*=\s*False|CERT_NONE'
    rule:
      any: [{kind: assignment}, {kind: keyword_argument}]
      regex: '\A(([A-Za-z_.]*([sS]ession|[cC]lient)|s)\.verify *= *False|[A-Za-z_.]+\.check_hostname *= *False|[A-Za-z_.]*(verify_mode|cert_reqs) *= *(ssl\.|["''])?CERT_NONE["'']?)\z'
      all: [*not_on_request]
  - id: tls-off
    hint: '_create_unverified_context'
    rule: {kind: attribute, regex: '\Assl\._create_unverified_context\z', all: [*not_on_request]}

  - id: unsafe-deserialization
    hint: '(?:ickle|dill|marshal)\.(?:load|decode)|unsafe_load'
    when: variable
    rule:
      kind: call
      all:
        - has: {field: function, regex: '\A((c?[pP]ickle|cloudpickle|dill|marshal)\.loads?|jsonpickle\.(decode|loads)|yaml\.unsafe_load(_all)?)\z'}
        - *first_argument
        - not: {regex: '\A[A-Za-z.]+\([A-Za-z]+\.dumps\('}
  - id: unsafe-deserialization
    hint: 'load(?<![.\w]load)s?\('
    needs: 'from (?:pickle|dill|marshal) import .*\bloads?\b'
    when: variable
    rule:
      kind: call
      all: [{has: {field: function, regex: '\Aloads?\z'}}, *first_argument]
  - id: unsafe-deserialization
    hint: 'yaml\.load'
    needs: '(?m)^\s*import (?:\w+, *)*yaml\b'
    rule:
      kind: call
      has: {field: function, regex: '\Ayaml\.load(_all)?\z'}
      any:
        - not: {has: {field: arguments, has: {nthChild: 2}}}
        - has: {field: arguments, has: {nthChild: 2, regex: '(\A|[=.] ?)C?(Unsafe)?Loader\z'}}
  - id: unsafe-deserialization
    hint: 'allow_pickle|weights_only'
    rule:
      kind: keyword_argument
      regex: '\A(allow_pickle *= *True|weights_only *= *False)\z'
      inside: {follows: {regex: '\.load\z'}}

  - id: raw-html
    hint: 'mark_safe|Markup|render_template_string'
    when: variable
    rule:
      kind: call
      all:
        - has: {field: function, regex: '\A([a-z]+\.)?(mark_safe|Markup|render_template_string)\z'}
        - *first_argument
  - id: raw-html
    hint: 'HttpResponse|HTMLResponse|make_response'
    when: markup
    rule:
      kind: call
      all:
        - has: {field: function, regex: '(HttpResponse|HTMLResponse|make_response)\z'}
        - *first_argument
  - id: raw-html
    hint: 'return +f?["'']+\s*<'
    needs: '[fF]lask'
    when: markup
    rule:
      pattern: return $VALUE
      inside: {stopBy: end, kind: decorated_definition, has: {kind: decorator, regex: '\A@[a-z_]+\.(route|get|post)\('}}

  - id: skipped-test
    hint: 'skip|xfail|expectedFailure'
    rule:
      any:
        - kind: decorator
          regex: '\A@((pytest\.)?mark\.|unittest\.)?(skip(\z|\()|skip[iI]f\(\s*True|xfail(\z|\(\s*(reason|strict|\)))|expectedFailure)'
        - kind: assignment
          regex: '\Apytestmark *= *\[?pytest\.mark\.skip(\z|\(|\])'
        - kind: expression_statement
          regex: '\A(pytest\.(skip|xfail)|self\.skipTest)\('
          any:
            - inside: {kind: module}
            - inside: {inside: {kind: function_definition, has: {field: name, regex: '\Atest'}}}
  - id: test
    hint: 'def test'
    rule: {kind: function_definition, has: {field: name, pattern: $NAME, regex: '\Atest'}}

  # `except KeyError: pass` names what it expects; only a handler for everything hides surprises.
  - id: empty-handler
    hint: 'except[^\n]{0,60}:\s*(?:pass|\.\.\.)'
    rule:
      kind: except_clause
      regex: '\Aexcept( +\(?([A-Za-z.]+, *)*(Base)?Exception(, *[A-Za-z.]+)*\)?( +as +[a-z_]+)?)? *:\s*(pass|\.\.\.)\z'

  - id: stub
    hint: 'NotImplemented'
    rule:
      kind: raise_statement
      regex: '\Araise NotImplemented'
      any:
        - regex: '(?i-u)["''](todo\b|fixme\b|implement me|not (yet implemented|implemented yet)[.!]?["''])'
          inside: {inside: {kind: function_definition}}
        # The whole body of a plain function. In a method it is the usual way to say "abstract".
        - not: {follows: {stopBy: end, not: {any: [{kind: comment}, {kind: expression_statement, has: {kind: string}}]}}}
          inside:
            inside:
              kind: function_definition
              any:
                - inside: {kind: module}
                - inside: {kind: decorated_definition, inside: {kind: module}, not: {has: {kind: decorator, regex: 'dispatch|overload|hookspec|abstract'}}}
  - id: stub
    hint: *elision_hint
    rule: {kind: comment, regex: *elision}
  - id: stub
    hint: 'TODO|FIXME'
    rule:
      kind: comment
      regex: '\A# *(TODO|FIXME)'
      any:
        - inside: &does_nothing
            kind: function_definition
            has: {field: body, regex: '\A(pass|\.\.\.)( *#.*)?\z'}
        - inside: {inside: *does_nothing}

  - id: debugger
    hint: 'breakpoint\(|set_trace'
    rule:
      kind: call
      has: {field: function, regex: '\A(breakpoint|(i?pdb|pudb|__import__\(.i?pdb.\))\.set_trace)\z'}
