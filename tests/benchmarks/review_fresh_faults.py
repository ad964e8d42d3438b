"""Faults written after the rules were, as an agent might write them. The notation is `review_cases`'."""

# ruff: noqa: E501 - a case reads best on one line

from support.reviewing import password, private_key, token

_HEX = "0123456789abcdef"


def fresh_faults(seed):
    """(rule, extension, snippet)"""
    key, word, hexadecimal = token(40, seed=seed), password(seed), token(32, _HEX, seed)
    cases = {
        "secret": [
            ("ts", f"const client = new OpenAI({{ apiKey: 'sk-proj-{token(48, seed=seed)}' }});"),
            ("ts", f"^export const JWT_SECRET = `{key}`;"),
            ("ts", f"jwt.sign(payload, '{key}');"),
            ("ts", f"const pool = createPool({{\n  host: 'db',\n»  password: '{word}',\n}});"),
            ("ts", f"headers['x-api-key'] = '{hexadecimal}';"),
            ("jsx", f'return <Map accessToken="{key}" />;'),
            ("py", f'^AWS_SECRET_ACCESS_KEY = "{key[:20]}/{key[21:]}"'),
            ("py", f'app.config["SECRET_KEY"] = "{hexadecimal}"'),
            ("py", f'^SECRET_KEY = "django-insecure-{key[:12].lower()}#(@{key[12:30].lower()}*&^{key[30:].lower()}"'),
            ("py", f'smtp.login("mailer", "{word}")'),
            ("py", f'os.environ["HF_TOKEN"] = "hf_{token(34, "abcdefghijkLMNOPQRSTUVWXYZ", seed)}"'),
            ("py", f'self.client_secret: Final[str] = (\n»    "{key}"\n)'),
            ("go", f'cfg := Config{{User: "app", Password: "{word}"}}'),
            ("go", f'req.Header.Set("Authorization", "Bearer {key}")'),
            ("go", f'^var jwtKey = []byte("{key}")'),
            ("rs", f'let token = "glpat-{token(20, seed=seed)}";'),
            ("rs", f'let config = Config {{ api_key: "{hexadecimal}".to_string() }};'),
            ("java", f'props.put("mail.smtp.password", "{word}");'),
            ("java", f'String accessKey = "{key[:24]}";'),
            ("env", f'SENDGRID_API_KEY="SG.{token(22, seed=seed)}.{token(43, seed=seed)}"'),
            ("env", f"SESSION_SECRET={hexadecimal} # rotate"),
            ("yml", f"env:\n  - name: DB_PASSWORD\n»    value: {word}"),
            ("yml", f"environment:\n»  - POSTGRES_PASSWORD={word}"),
            ("json", f'{{"db": {{"user": "app", "password": "{word}"}}}}'),
            ("toml", f'[service]\n»auth_token = "{key}"'),
            ("sh", f'curl -H "Authorization: Bearer {key}" https://api.internal/v1'),
            ("tf", f'master_password = "{word}"'),
            ("md", f"Post to https://hooks.slack.com/services/T{key[:8].upper()}/B{key[8:18].upper()}/{key[16:]}"),
        ],
        "url-password": [
            ("ts", f"mongoose.connect('mongodb+srv://admin:{key[:16]}@cluster0.mongodb.net/shop');"),
            ("yml", f"broker: amqp://worker:{word.replace('#', '!')}@rabbit:5672//"),
            ("go", f'sql.Open("mysql", "root:{key[:14]}@tcp(db:3306)/shop")'),
        ],
        "private-key": [("py", f'^KEY = """{private_key(seed)}"""'), ("yml", "key: |\n»  " + private_key(seed, "\n  "))],
        "eval": [
            ("ts", "return eval(req.query.expression as string);"), ("ts", "const run = Function(`return ${name}`)();"),
            ("py", "result = eval(request.args['q'], {'__builtins__': {}})"), ("py", "exec(open(name).read())"),
        ],
        "shell-injection": [
            ("ts", "const { stdout } = await promisify(exec)(`convert ${name} out.png`);"),
            ("ts", "require('child_process').execSync(`tar xf ${req.body.file}`, { stdio: 'inherit' });"),
            ("py", "subprocess.call(\n    'ping -c 1 ' + name,\n    shell=True,\n)"),
            ("py", "await asyncio.create_subprocess_shell(f'grep {name} log')"),
            ("py", "os.system(' '.join(['rm', '-rf', name]))"),
            ("go", 'line := fmt.Sprintf("kill %s", name)\n»out, err := exec.Command("/bin/sh", "-c", line).Output()'),
            ("rs", 'let out = std::process::Command::new("sh")\n    .arg("-c")\n    .arg(name)\n    .output();'),
            ("java", 'Runtime.getRuntime().exec(new String[] {"/bin/sh", "-c", "cat " + name});'),
        ],
        "sql-injection": [
            ("ts", "await pool.query(`UPDATE users SET email = '${req.body.email}' WHERE id = ${req.params.id}`);"),
            ("ts", "db.all('select * from items where id = ' + req.params.id, done);"),
            ("ts", "knex('users').whereRaw(`name = '${name}'`);"),
            ("ts", "const rows = await db.execute(`\n  SELECT id\n  FROM orders\n  WHERE note LIKE '%${name}%'\n`);"),
            ("py", 'db.execute(f"""\n    SELECT * FROM users\n    WHERE email = \'{name}\'\n""")'),
            ("py", "session.execute(text(f'SELECT * FROM orders ORDER BY {name}'))"),
            ("py", "User.objects.raw('SELECT * FROM auth_user WHERE id = ' + str(name))"),
            ("py", "db.execute(\"INSERT INTO t VALUES ('%s', '%s')\" % (name, db))"),
            ("go", 'row := db.QueryRowContext(r.Context(), fmt.Sprintf("SELECT a FROM t WHERE b = %v", name))'),
            ("go", "db.Where(\"name = '\" + name + \"'\").First(&user)"),
            ("rs", "client.query(format!(\"SELECT * FROM t WHERE a = '{}'\", user.name).as_str(), &[]).await;"),
            ("java", 'em.createQuery("SELECT u FROM User u WHERE u.id = " + name).getResultList();'),
            ("java", 'jdbc.update("DELETE FROM carts WHERE id IN (" + name + ")");'),
        ],
        "tls-off": [
            ("ts", "const pool = new Pool({\n»  ssl: { rejectUnauthorized: false },\n});"),
            ("ts", "process.env['NODE_TLS_REJECT_UNAUTHORIZED'] = 0;"),
            ("py", "r = self.session.post(\n    name,\n»    verify=False,\n)"), ("py", "aiohttp.TCPConnector(ssl=False)"),
            ("py", "ssl._create_default_https_context = ssl._create_unverified_context"),
            ("go", "t := &http.Transport{\n»\tTLSClientConfig: &tls.Config{InsecureSkipVerify: true},\n}"),
            ("rs", "let tls = TlsConnector::builder().danger_accept_invalid_hostnames(true).build();"),
            ("java", "HttpsURLConnection.setDefaultHostnameVerifier((host, session) -> true);"),
        ],
        "unsafe-deserialization": [
            ("py", "with open(name, 'rb') as f:\n»    return pickle.load(f)"), ("py", "return pickle.loads(base64.b64decode(name))"),
            ("py", "config = yaml.unsafe_load(open(name))"), ("java", "try (var in = new ObjectInputStream(stream)) { in.readObject(); }"),
            ("java", "Object o = new XStream().fromXML(name);"),
        ],
        "raw-html": [
            ("ts", "document.getElementById('out')!.innerHTML = '<p>' + name + '</p>';"),
            ("ts", "el.innerHTML = items.map((i) => `<li>${i.title}</li>`).join('');"),
            ("ts", "$('#result').html(data.message);"), ("jsx", "return <p dangerouslySetInnerHTML={{ __html: marked(el.body) }} />;"),
            ("py", "return Markup('<a>%s</a>' % name)"), ("go", 'io.WriteString(w, "<p>"+r.URL.Query().Get("q")+"</p>")'),
        ],
        "skipped-test": [
            ("ts", "test.skip(`adds ${name}`, async () => {});"), ("ts", "xdescribe('cart', () => {});"),
            ("py", "^pytestmark = pytest.mark.skip('flaky')"), ("py", "^class T(TestCase):\n    def test_a(self):\n»        self.skipTest('x')"),
            ("go", "^func TestB(t *testing.T) {\n»\tt.SkipNow()\n}"), ("rs", '^#[tokio::test]\n»#[ignore = "flaky"]\nasync fn b() {}'),
            ("java", '^@Ignore("flaky")\n@Test public void b() {}'),
        ],
        "focused-test": [("ts", "describe.only('cart', function () {});"), ("ts", "test.describe.only('page', () => {});")],
        "empty-handler": [
            ("ts", "try {\n  await save();\n}\n»catch (_) { }"), ("ts", "await save().catch((_e) => { });"),
            ("py", "try:\n    run()\n»except Exception as error:\n    pass"), ("py", "for x in db:\n    try:\n        run()\n»    except BaseException: pass"),
            ("go", "err := run()\n»if err != nil {\n\n}"), ("rs", "match run() { Ok(_) => go(), Err(_e) => () }"),
            ("java", "try {\n  run();\n»} catch (IOException | SQLException e) {\n}"),
        ],
        "stub": [
            ("ts", 'throw new Error("TODO: implement checkout");'), ("ts", 'throw new Error("Function not implemented.");'),
            ("py", '"""Totals."""\n»raise NotImplementedError("coming soon")'), ("py", "# ... existing code ...\nreturn 1"),
            ("go", 'panic("TODO")'), ("rs", 'todo!("parse {name}")'), ("java", "// TODO Auto-generated method stub"),
        ],
        "debugger": [("jsx", "if (name) debugger"), ("py", "import ipdb\n»ipdb.set_trace()"), ("rs", "let n = dbg!(name.len());")],
        "suppression": [
            ("ts", "/* @ts-ignore */\nrun();"), ("ts", "(window as any).store = el;"), ("jsx", "return <p>\n»{/* eslint-disable-next-line */}\n</p>;"),
            ("py", "run()  #type:ignore"), ("py", "import a  # NOQA"), ("go", "//nolint:gosec // fine\nrun()"),
            ("rs", "#[allow(clippy::all)]\nlet a = 1;"), ("java", '@SuppressWarnings({"a", "b"}) List l = raw();'),
        ],
    }  # fmt: skip
    return [(rule, *case) for rule, listed in cases.items() for case in listed]
