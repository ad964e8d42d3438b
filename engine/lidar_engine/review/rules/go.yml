# `rule` and `constraints` are ast-grep's; the other keys are in rulebook.py.
rules:
  - id: shell-injection
    hint: '"[-/][cC]"'
    when: variable
    rule:
      kind: call_expression
      all:
        - has: {field: function, regex: '\Aexec\.Command(Context)?\z'}
        - has:
            field: arguments
            has:
              pattern: $VALUE
              nthChild: {position: 1, reverse: true}
              follows: {follows: {regex: '\A"[-/][cC]"\z', follows: {follows: {regex: '\A"(/.*/)?((ba|z|da)?sh|cmd(\.exe)?)"\z'}}}}

  - id: sql-injection
    hint: *sql_hint
    when: sql value
    rule:
      any: [{kind: binary_expression}, {kind: call_expression}]
      regex: '(?i)\A(fmt\.Sprintf\()?[^a-z]{0,40}(select|insert|update|delete|with)\s'
  - id: sql-injection
    hint: *sql_hint
    when: sql
    rule:
      kind: call_expression
      any:
        - all:
            - has: {field: function, regex: '\.(Query(Row)?x?|(Must)?Exec|Prepare|Raw)\z'}
            - has: {field: arguments, has: {nthChild: 1, pattern: $VALUE, not: {regex: '\Actx\z'}}}
        - all:
            - has: {field: function, regex: '\.(Query(Row)?x?|(Must)?Exec|Prepare|Get|Select)(Context)?\z'}
            - has: {field: arguments, has: {nthChild: 2, pattern: $VALUE}}
  - id: sql-injection
    hint: '\.(?:Where|Having)\('
    when: sql condition
    rule:
      kind: call_expression
      all:
        - has: {field: function, regex: '\.(Where|Having)\z'}
        - has: {field: arguments, has: {nthChild: 1, pattern: $VALUE}}

  - id: tls-off
    hint: 'InsecureSkipVerify'
    rule:
      any: [{kind: keyed_element}, {kind: assignment_statement}]
      regex: '\A[^\n=]*InsecureSkipVerify *[:=]\s*true\z'
      # A library that offers the choice does not make it, and a callback may do the checking.
      not:
        inside:
          stopBy: end
          any:
            - {kind: if_statement, has: {field: condition, regex: '(?i-u)secure|verif|skip|ignore'}}
            - {kind: expression_case, has: {field: value, regex: '(?i-u)secure|verif|skip|prefer|require'}}
            - {kind: literal_value, regex: 'Verify(PeerCertificate|Connection):'}

  - id: raw-html
    hint: 'template\.(?:HTML|JS)\('
    when: variable
    rule:
      kind: call_expression
      all:
        - has: {field: function, regex: '\Atemplate\.(HTML|JS)\z'}
        - has: {field: arguments, has: {nthChild: 1, pattern: $VALUE}}
  - id: raw-html
    hint: 'Fprintf\(w, ["`][^\n]*<'
    needs: 'http\.ResponseWriter'
    when: markup
    rule:
      pattern: {context: 'func f() { fmt.Fprintf(w, $VALUE, $$$FORMATTED) }', selector: call_expression}
      inside: &handler
        stopBy: end
        any: [{kind: function_declaration}, {kind: method_declaration}, {kind: func_literal}]
        has: {field: parameters, regex: 'w http\.ResponseWriter'}
  - id: raw-html
    hint: '(?:w\.Write\(\[\]byte\(|(?:WriteString|Fprint|Fprintln)\(w, )[^\n]*<'
    needs: 'http\.ResponseWriter'
    when: markup
    rule:
      any: [{kind: call_expression}, {kind: type_conversion_expression}]
      regex: '\A(\[\]byte\(|(io\.WriteString|fmt\.Fprint(ln)?)\(w,)'
      has:
        any:
          - {kind: argument_list, has: {nthChild: 2, pattern: $VALUE}}
          - {pattern: $VALUE, any: [{kind: binary_expression}, {kind: call_expression}]}
      inside: *handler

  - id: skipped-test
    hint: '\.Skip'
    rule:
      kind: expression_statement
      regex: '\A[tb]\.Skip(f|Now)?\('
      inside: {stopBy: end, kind: function_declaration, has: {field: name, regex: '\A(Test|Benchmark)'}}
      not:
        inside:
          stopBy: end
          any: [{kind: if_statement}, {kind: expression_case}, {kind: default_case}, {kind: for_statement}]
  - id: focused-test
    hint: '\bF(?:It|Describe|Context|When)\('
    rule: {kind: identifier, regex: '\AF(It|Describe|Context|When)\z', inside: {kind: call_expression, field: function}}
  - id: test
    hint: 'Test'
    rule:
      any: [{kind: function_declaration}, {kind: method_declaration}]
      has: {field: name, pattern: $NAME, regex: '\ATest'}

  - id: empty-handler
    hint: '!= nil \{\s*\}|recover\(\)'
    rule:
      any:
        - kind: if_statement
          all:
            - has: {field: condition, regex: '\A([a-z]*[eE]rr|r|e) != nil\z'}
            - has: {field: consequence, regex: '\A\{\s*\}\z'}
            - not: {has: {field: alternative, regex: '.'}}
        - {kind: defer_statement, regex: '\Adefer func\(\) \{\s*(_ = )?recover\(\)\s*\}\(\)\z'}

  - id: stub
    hint: 'panic\("'
    rule:
      kind: call_expression
      regex: '(?i-u)\Apanic\("(todo\b|fixme\b|(not (yet )?|un)implemented( yet)?[.!]?"|implement me)'
      not: {inside: {stopBy: end, any: [{kind: if_statement}, {kind: expression_case}, {kind: default_case}]}}
  - id: stub
    hint: *elision_hint
    rule: {kind: comment, regex: *elision}

  - id: debugger
    hint: 'runtime\.Breakpoint'
    rule: {kind: call_expression, regex: '\Aruntime\.Breakpoint\(\)\z'}
