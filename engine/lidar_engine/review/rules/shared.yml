# Anchors for every language's file, which is read as if it followed this one.
shared:
  - &sql_hint 'SELECT|INSERT|UPDATE|DELETE|DROP|ALTER|CREATE|WHERE|TRUNCATE|select |insert into|update \S+ set|delete from'
  - &elision_hint 'TODO|FIXME|\.\.\. ?(?:[rR]est|existing|remaining)|[rR]est of|goes here|Auto-generated method'
  # A comment that stands in for code.
  - &elision '(?i-u)\A[#/*]+ *((todo|fixme):? *(implement( (this|me|it|later))?( (function|method|logic))?|auto-generated method stub)[\s.!*/]*\z|\.\.\. ?(rest of|existing|remaining) |rest of (the )?(code|implementation|function|file)[\s.]*(\z|unchanged|remains|here)|(your )?(code|implementation|logic) goes here)'
