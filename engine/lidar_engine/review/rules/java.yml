# `rule` and `constraints` are ast-grep's; the other keys are in rulebook.py.
parts:
  - &first_argument
    has: {field: arguments, has: {nthChild: 1, pattern: $VALUE}}
  # A library that offers the choice does not make it.
  - &not_on_request
    not:
      inside:
        stopBy: end
        any:
          - kind: import_declaration
          - {kind: if_statement, has: {field: condition, regex: '(?i-u)secure|verif|trust|skip|ignore|valid'}}

rules:
  - id: eval
    hint: '\.eval\(|\.evaluate\(|\.parseExpression\('
    needs: 'ScriptEngine|GroovyShell|SpelExpressionParser'
    when: variable
    rule:
      kind: method_invocation
      all:
        - has: {field: name, regex: '\A(eval|evaluate|parseExpression)\z'}
        - has: {field: object, regex: '(?i-u)engine|shell|parser'}
        - *first_argument

  - id: shell-injection
    hint: '\.exec\('
    needs: 'Runtime'
    when: built
    rule:
      kind: method_invocation
      all:
        - has: {field: name, regex: '\Aexec\z'}
        - has: {field: object, regex: '(?i-u)runtime|\Art\z'}
        - *first_argument
  - id: shell-injection
    hint: '"[-/][cC]"'
    when: variable
    rule:
      any: [{kind: argument_list}, {kind: array_initializer}]
      has:
        pattern: $VALUE
        nthChild: 3
        follows: {follows: {regex: '\A"[-/][cC]"\z', follows: {follows: {regex: '\A"(/.*/)?((ba|z|da)?sh|cmd(\.exe)?)"\z'}}}}

  - id: sql-injection
    hint: *sql_hint
    when: sql value
    rule:
      any: [{kind: binary_expression}, {kind: method_invocation}]
      regex: '(?i)\A(String\.format\()?[^a-z]{0,40}(select|insert|update|delete|with)\s'
  - id: sql-injection
    hint: *sql_hint
    when: sql
    rule:
      kind: method_invocation
      all:
        - has: {field: name, regex: '\A(execute(Query|Update)?|prepare(Statement|Call)|create(Native|SQL)?Query|query(For[A-Za-z]+)?|update|addBatch|rawQuery|execSQL)\z'}
        - *first_argument

  - id: tls-off
    hint: 'NoopHostnameVerifier|ALLOW_ALL_HOSTNAME|InsecureTrustManagerFactory|TrustAllStrategy'
    rule:
      any: [{kind: field_access}, {kind: object_creation_expression}]
      regex: '\A((NoopHostnameVerifier|InsecureTrustManagerFactory|TrustAllStrategy)\.INSTANCE|new (NoopHostnameVerifier|TrustAllStrategy)\(\)|[A-Za-z.]+\.ALLOW_ALL_HOSTNAME_VERIFIER)\z'
      all: [*not_on_request]
  - id: tls-off
    hint: '[hH]ostnameVerifier|loadTrustMaterial'
    rule:
      kind: lambda_expression
      has: {field: body, regex: '\A(true|\{\s*return true;\s*\})\z'}
      any:
        - inside: {kind: argument_list, follows: {regex: '([hH]ostnameVerifier|loadTrustMaterial)\z'}}
        - inside: {kind: variable_declarator, follows: {regex: '\AHostnameVerifier\z'}}
      all: [*not_on_request]
  - id: tls-off
    hint: 'checkServerTrusted|SSLSession'
    rule:
      kind: method_declaration
      any:
        - all:
            - has: {field: name, regex: '\AcheckServerTrusted\z'}
            - has: {field: body, not: {has: {nthChild: 1, not: {kind: line_comment}}}}
        - all:
            - has: {field: name, regex: '\Averify\z'}
            - has: {field: parameters, regex: 'SSLSession'}
            - has: {field: body, regex: '\A\{\s*return true;\s*\}\z'}

  - id: unsafe-deserialization
    hint: 'new (?:[a-z.]+)?(?:ObjectInputStream|XMLDecoder)'
    rule:
      kind: object_creation_expression
      has: {field: type, regex: '\A([a-z.]+\.)?(ObjectInputStream|XMLDecoder)\z'}
      not: {inside: {stopBy: end, kind: method_declaration, regex: 'setObjectInputFilter|resolveClass'}}
  - id: unsafe-deserialization
    hint: 'enableDefaultTyping'
    rule: {kind: method_invocation, has: {field: name, regex: '\AenableDefaultTyping\z'}}

  - id: raw-html
    hint: '\.(?:print(?:ln)?|write|append)\("[^\n]*<'
    needs: 'getWriter\(\)'
    when: markup
    rule:
      kind: method_invocation
      all:
        - has: {field: name, regex: '\A(print(ln)?|write|append)\z'}
        - has: {field: object, regex: '(getWriter\(\)|\Aout|\Awriter)\z'}
        - *first_argument

  - id: skipped-test
    hint: '@(?:[a-z.]+)?(?:Disabled|Ignore)\b|enabled *= *false'
    needs: 'junit|testng|@Test'
    rule:
      any: [{kind: marker_annotation}, {kind: annotation}]
      regex: '\A@([a-z.]+\.)?((Disabled|Ignore)(\z|\()|Test\(.*enabled *= *false)'
  - id: test
    hint: 'Test'
    rule:
      kind: method_declaration
      all:
        - has: {field: name, pattern: $NAME}
        - has: {kind: modifiers, has: {regex: '\A@([a-z.]+\.)?(Parameterized|Repeated)?Test(\z|\()'}}

  # By convention, an exception named `ignored` or `expected` is dropped on purpose.
  - id: empty-handler
    hint: 'catch[^{]{0,120}\{[\s;]*\}'
    rule:
      kind: catch_clause
      has: {field: body, regex: '\A\{[\s;]*\}\z'}
      not: {has: {kind: catch_formal_parameter, regex: ' (ignore[a-zA-Z0-9]*|expected|unused|_)\z'}}

  - id: stub
    hint: 'TODO|FIXME|[tT]odo\b|mplement|supported yet'
    rule:
      kind: throw_statement
      regex: '(?i-u)"(todo\b|fixme\b|(not (yet )?|un)implemented( yet)?[.!]?"|unimplemented method|implement me|not supported yet)|new NotImplementedException\(\)'
      inside: {inside: {kind: method_declaration}}
  - id: stub
    hint: *elision_hint
    rule: {kind: line_comment, regex: *elision}

  - id: debugger
    hint: 'dumpStack'
    rule: {kind: method_invocation, regex: '\AThread\.dumpStack\(\)\z'}
