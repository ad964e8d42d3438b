# `rule` and `constraints` are ast-grep's; the other keys are in rulebook.py.
parts:
  - &first_argument
    has: {field: arguments, has: {nthChild: 1, pattern: $VALUE}}
  - &not_in_tests
    not:
      inside:
        stopBy: end
        follows: {kind: attribute_item, regex: '\A#\[(cfg\(test\)|([a-z_]+::)?test)'}
  # A library that offers the choice does not make it.
  - &not_on_request
    not:
      inside:
        stopBy: end
        kind: if_expression
        has: {field: condition, regex: '(?i-u)secure|verif|invalid|skip|ignore|danger'}

rules:
  - id: shell-injection
    hint: '"[-/][cC]"'
    when: variable
    rule:
      any:
        - pattern: $COMMAND.arg($FLAG).arg($VALUE)
        - pattern: $COMMAND.args([$FLAG, $VALUE])
        - pattern: $COMMAND.args(&[$FLAG, $VALUE])
      all: [*not_in_tests]
    constraints:
      COMMAND: {regex: 'Command::new\("(/.*/)?((ba|z|da)?sh|cmd(\.exe)?)"\)'}
      FLAG: {regex: '\A"[-/][cC]"\z'}

  - id: sql-injection
    hint: *sql_hint
    when: sql value
    rule:
      any: [{kind: macro_invocation}, {kind: binary_expression}]
      regex: '(?i)\A(format!\(\s*r?|String::from\()?[^a-z]{0,40}(select|insert|update|delete|with)\s'
      all: [*not_in_tests]
  - id: sql-injection
    hint: *sql_hint
    when: sql
    rule:
      kind: call_expression
      all:
        - has: {field: function, regex: '(query(_[a-z]+)?|execute(_batch)?|prepare|raw_sql)(::<.*>)?\z'}
        - *first_argument
        - *not_in_tests

  - id: tls-off
    hint: 'accept_invalid_|SslVerifyMode::NONE|ssl_verify_'
    rule:
      kind: field_identifier
      any:
        - regex: 'danger_accept_invalid_(certs|hostnames)\z'
          inside: {precedes: {regex: '\A\(true\)\z'}}
        - regex: '\Assl_verify_(peer|host)\z'
          inside: {precedes: {regex: '\A\(false\)\z'}}
        - regex: '\Aset_verify\z'
          inside: {precedes: {regex: 'SslVerifyMode::NONE\)\z'}}
      all: [*not_on_request, *not_in_tests]

  - id: unsafe-deserialization
    hint: 'rkyv::'
    rule:
      kind: call_expression
      has: {field: function, regex: '\Arkyv::(archived_root|access_unchecked|from_bytes_unchecked)'}
      all: [*not_in_tests]

  - id: raw-html
    hint: 'PreEscaped\(|set_inner_html|from_html_unchecked'
    when: variable
    rule:
      kind: call_expression
      all:
        - has: {field: function, regex: '(PreEscaped|set_inner_html|from_html_unchecked)\z'}
        - *first_argument
        - *not_in_tests
  - id: raw-html
    hint: 'Html\(|html\('
    when: markup
    rule:
      kind: call_expression
      all:
        - has: {field: function, regex: '((\A|::)(Raw)?Html|reply::html)\z'}
        - *first_argument
        - *not_in_tests

  - id: skipped-test
    hint: '#\[ignore'
    rule: {kind: attribute_item, regex: '\A#\[ignore *[\]=]'}
  - id: test
    hint: 'test[\](]'
    rule:
      kind: function_item
      has: {field: name, pattern: $NAME}
      follows:
        kind: attribute_item
        regex: '\A#\[([a-z_]+::)?(rs)?test[\](]'
        stopBy: {not: {any: [{kind: attribute_item}, {kind: line_comment}]}}

  - id: empty-handler
    hint: 'Err\(_\w*\)'
    rule:
      any:
        - kind: match_arm
          regex: '\AErr\(_[a-z]*\) *=> *(\{\s*\}|\(\)),?\z'
          not: {follows: {kind: line_comment}}
        - kind: if_expression
          all:
            - has: {field: condition, regex: '\Alet Err\(_[a-z]*\)'}
            - has: {field: consequence, regex: '\A\{\s*\}\z'}
            - not: {has: {kind: else_clause}}

  - id: stub
    hint: 'todo!|unimplemented!|panic!\("'
    rule:
      kind: macro_invocation
      any:
        - regex: '\A((std|core)::)?todo!'
        # In a match arm it refuses one case.
        - regex: '(?i-u)\A(unimplemented!|panic!\("(todo|not (yet )?implemented))'
          not: {inside: {stopBy: end, any: [{kind: match_arm}, {kind: if_expression}]}}
          all: [*not_in_tests]
  - id: stub
    hint: *elision_hint
    rule: {kind: line_comment, regex: *elision}

  - id: debugger
    hint: 'dbg!'
    rule: {kind: macro_invocation, regex: '\A(std::)?dbg!'}
