# JavaScript and TypeScript. `rule` and `constraints` are ast-grep's; the other keys are in rulebook.py.
parts:
  - &first_argument
    has: {field: arguments, has: {nthChild: 1, pattern: $VALUE}}
  - &last_argument
    has: {field: arguments, has: {nthChild: {position: 1, reverse: true}, pattern: $VALUE}}
  - &not_tagged
    not: {has: {field: arguments, kind: template_string}}
  - &empty_block
    kind: statement_block
    regex: '\A\{[ \t\n;]*\}\z'
  # A library that offers the choice does not make it.
  - &not_on_request
    not:
      inside:
        stopBy: end
        any:
          - any: [{kind: if_statement}, {kind: ternary_expression}]
            has: {field: condition, regex: &asked '(?i)secure|verif|unauthorized|strict|ignore|skip|self.?signed|cert'}
          - {kind: switch_case, has: {field: value, regex: *asked}}

rules:
  - id: eval
    hint: 'eval\s*\(|runIn\w+Context'
    when: variable
    rule:
      kind: call_expression
      all:
        - has: {field: function, regex: '\A(((window|globalThis|global|self)\.)?eval|vm\.runIn(This|New)Context)\z'}
        - *first_argument
  - id: eval
    hint: '\bFunction\s*\('
    when: variable
    rule:
      any:
        - {kind: new_expression, has: {field: constructor, regex: '\AFunction\z'}}
        - {kind: call_expression, has: {field: function, regex: '\AFunction\z'}}
      all: [*last_argument]
  - id: eval
    hint: 'set(?:Timeout|Interval)\((?:["''`]|\w+ \+)'
    when: built
    rule:
      kind: call_expression
      all: [{has: {field: function, regex: '\A(window\.)?set(Timeout|Interval)\z'}}, *first_argument]

  - id: shell-injection
    hint: 'exec'
    needs: 'child_process|shelljs|execa'
    when: variable
    rule:
      kind: call_expression
      all:
        - has:
            field: function
            regex: '\A((child_?[pP]rocess|cp|proc|shell(js)?|require\(.*child_process.\))\.)?(exec(Sync|Async|Promise)?|execaCommand(Sync)?)\z|promisify\(([a-zA-Z_]+\.)?exec\)\z'
        - *first_argument
        - *not_tagged
  - id: shell-injection
    hint: 'exec(?<![.\w]exec)(?:Sync)?\('
    when: built
    rule:
      kind: call_expression
      all: [{has: {field: function, regex: '\Aexec(Sync)?\z'}}, *first_argument]
  - id: shell-injection
    hint: 'shell\s*:\s*true'
    when: built
    rule:
      kind: call_expression
      all:
        - *first_argument
        - has: {field: arguments, has: {kind: object, has: {kind: pair, regex: '\Ashell *: *true'}}}
  - id: shell-injection
    hint: '["''`]-c["''`]'
    when: variable
    rule:
      any: [{pattern: '$SPAWN($SHELL, [$FLAG, $VALUE])'}, {pattern: '$SPAWN($SHELL, [$FLAG, $VALUE], $$$)'}]
    constraints:
      SHELL: {regex: '\A.(/.*/)?(ba|z|da)?sh.\z'}
      FLAG: {regex: '\A.-c.\z'}

  - id: sql-injection
    hint: *sql_hint
    when: sql value
    rule:
      any: [{kind: template_string}, {kind: binary_expression}]
      regex: '(?i)\A[^a-z]{0,40}[a-z.(!]{0,14}[^a-z]{0,40}(select|insert|update|delete|with)\s'
      not: {inside: {kind: call_expression, field: arguments}}
  - id: sql-injection
    hint: *sql_hint
    when: sql
    rule:
      kind: call_expression
      all:
        - has: {field: function, regex: '(\A|\.)(query|execute|exec|raw|prepare|run|all|get|unsafe|\$[a-z]+RawUnsafe)\z'}
        - *first_argument
        - *not_tagged
  - id: sql-injection
    hint: '(?:[wW]here|having)(?:Raw)?\(\s*["`'']'
    when: sql condition
    rule:
      kind: call_expression
      all:
        - has: {field: function, regex: '\.((and|or)?[wW]here|having)(Raw)?\z'}
        - *first_argument
        - *not_tagged

  - id: tls-off
    hint: 'rejectUnauthorized|strictSSL'
    rule:
      any: [{kind: pair}, {kind: assignment_expression}]
      regex: '\A([A-Za-z_.]+\.)?["'']?(rejectUnauthorized|strictSSL)["'']? *[:=] *false\z'
      all: [*not_on_request]
  - id: tls-off
    hint: 'NODE_TLS_REJECT_UNAUTHORIZED'
    rule:
      any: [{kind: pair}, {kind: assignment_expression}]
      regex: '\A[^\n]{0,30}NODE_TLS_REJECT_UNAUTHORIZED["''\]]* *[:=] *["''`]?0["''`]?\z'
      all: [*not_on_request]

  - id: unsafe-deserialization
    hint: 'serialize\s*\('
    needs: '["''](?:node-serialize|serialize-to-js|funcster)["'']'
    when: variable
    rule:
      kind: call_expression
      all:
        - has: {field: function, regex: '(un|[dD]e)serialize\z'}
        - *first_argument

  - id: raw-html
    hint: '(?:inn|out)erHTML'
    when: variable
    rule:
      any: [{kind: assignment_expression}, {kind: augmented_assignment_expression}]
      all:
        - has: {field: left, regex: '\.(inn|out)erHTML\z'}
        - has: {field: right, pattern: $VALUE, not: {regex: '\.(inn|out)erHTML\z'}}
  - id: raw-html
    hint: 'insertAdjacentHTML|document\.write|bypassSecurityTrustHtml|HTMLUnsafe|unsafeHTML|ContextualFragment'
    when: variable
    rule:
      kind: call_expression
      all:
        - has:
            field: function
            regex: '(insertAdjacentHTML|\Adocument\.write(ln)?|bypassSecurityTrustHtml|setHTMLUnsafe|unsafeHTML|createContextualFragment)\z'
        - *last_argument
  - id: raw-html
    hint: '\)\s*\.html\('
    when: variable
    rule: {pattern: $QUERY.html($VALUE)}
    constraints:
      QUERY: {regex: '\A(\$|jQuery)\('}
  - id: raw-html
    hint: 'dangerouslySetInnerHTML'
    when: variable
    rule:
      kind: pair
      all:
        - has: {field: key, regex: '\A.?__html.?\z'}
        - has: {field: value, pattern: $VALUE, not: {regex: '\AJSON\.stringify'}}
  - id: raw-html
    hint: '\b(?:res|reply|response)\b.{0,40}\.(?:send|write|end)\('
    when: markup
    rule:
      kind: call_expression
      all:
        - has: {field: function, regex: '\A(res|reply|response)(\..*)?\.(send|write|end)\z'}
        - *first_argument

  - id: skipped-test
    hint: '\.(?:skip|fixme)\b|\bx(?:it|test|describe|context)\b'
    rule:
      any: [{kind: member_expression}, {kind: identifier}]
      regex: '\A((it|test|describe|context|suite)(\.[a-z]+)*\.(skip|fixme)(\.each)?|x(it|test|describe|context))\z'
      inside:
        kind: call_expression
        field: function
        # With a condition for its first argument, it skips only where the test can't run.
        any:
          - has: {field: arguments, has: {nthChild: 1, any: [{kind: string}, {kind: template_string}]}}
          - has: {field: function, regex: 'each\z'}
  - id: skipped-test
    hint: 'skip: *true'
    rule:
      kind: pair
      regex: '\Askip: *true\z'
      inside: {inside: {kind: arguments, follows: {regex: '\A(it|test|describe|suite)\z'}}}
  - id: focused-test
    hint: '\.only\b|\bf(?:it|describe)\b'
    rule:
      any: [{kind: member_expression}, {kind: identifier}]
      regex: '\A((it|test|describe|context|suite)(\.[a-z]+)*\.only(\.each)?|fit|fdescribe)\z'
      inside:
        kind: call_expression
        field: function
        any:
          - has: {field: arguments, has: {nthChild: 1, any: [{kind: string}, {kind: template_string}]}}
          - has: {field: function, regex: 'each\z'}
  - id: test
    hint: '\b[xf]?(?:it|test)\b'
    rule:
      kind: call_expression
      all:
        - has: {field: function, regex: '\A([xf]?(it|test)|Deno\.test)(\z|\.(skip|only|fixme|each|concurrent|serial|todo|fail))'}
        - has: {field: arguments, has: {nthChild: 1, pattern: $NAME, any: [{kind: string}, {kind: template_string}]}}

  - id: empty-handler
    hint: 'catch[^{\n]{0,60}\s*\{[\s;]*\}'
    rule: {kind: catch_clause, has: {field: body, <<: *empty_block}}
  - id: empty-handler
    hint: 'catch[^{\n]{0,60}\s*\{[\s;]*\}'
    rule:
      any: [{kind: arrow_function}, {kind: function_expression}]
      has: {field: body, <<: *empty_block}
      inside: {kind: arguments, follows: {kind: member_expression, has: {field: property, regex: '\Acatch\z'}}}

  - id: stub
    hint: 'TODO|FIXME|[tT]odo\b|mplement'
    rule:
      kind: throw_statement
      regex: '(?i-u)["''`](todo\b|fixme\b|(method |function )?(not (yet )?|un)implemented( yet)?[.!]?["''`]|implement me)|new NotImplemented(Error)?\(\)'
      # In a branch it refuses one case, and is no stub.
      inside:
        kind: statement_block
        inside: {any: [{kind: function_declaration}, {kind: arrow_function}, {kind: function_expression}, {kind: method_definition}]}
  - id: stub
    hint: *elision_hint
    rule: {kind: comment, regex: *elision}

  - id: debugger
    hint: 'debugger'
    rule: {kind: debugger_statement}
