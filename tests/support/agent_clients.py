"""The real agent clients, each with an empty home, a made-up key and a scripted model, and no network."""

import json
import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from support import scripted_model
from support.projects import Folder
from support.scripted_model import URL
from support.toolchains import node_modules, require


def call(name, /, **arguments):
    return {"name": name, "input": arguments}


def confinement():
    command = [require("unshare"), "--net", *(["--map-root-user"] if os.getuid() else [])]
    if subprocess.run([*command, "true"], capture_output=True).returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("network namespaces are not available")
    return command


class Client:
    """A subclass knows one client's settings, command line and tool names."""

    beside = ()  # packages with programs that it needs

    def __init__(self, project):
        self.project = project
        self.home = Folder(project.root.with_name(f"{project.root.name}-home")).write(self.user_files())
        self.program = node_modules(self.package, *self.beside) / ".bin" / self.name

    def user_files(self):
        return {}

    def cli(self, *arguments):
        """Our command, as this client's user runs it."""
        unset = (
            "CLAUDE_CONFIG_DIR",
            "CODEX_HOME",
            "COPILOT_HOME",
            "QWEN_HOME",
            "GEMINI_CLI_HOME",
            "XDG_CONFIG_HOME",
        )
        done = self.project.cli(*arguments, env={"HOME": str(self.home.root)} | dict.fromkeys(unset, ""))
        assert done.returncode == 0, done.stderr

    def hand_back(self):
        """The step with which a sub-agent ends."""
        return "Written."

    def run(self, *script, prompt="Add a constant.", flags=(), stdin="", folder=".", helper=()):
        """Plays the script, and returns the text of each request that the model got.

        `helper` is a script for the requests that lack the prompt, where a sub-agent runs beside its parent.
        """
        script_file, log = self.home.root / "script.json", self.home.root / "requests.jsonl"
        script_file.write_text(json.dumps({"steps": script, "prompt": prompt, "helper": helper}))
        log.write_text("")
        # Neither our virtual environment nor LIDAR_HARNESS_HOME: what install wrote must be enough.
        programs = (self.program, require("node"), require("git"))
        path = os.pathsep.join([*(str(Path(each).parent) for each in programs), os.defpath])
        server = [sys.executable, "-P", scripted_model.__file__, script_file, log]
        with subprocess.Popen(
            [*confinement(), *server, self.program, *self.arguments, *flags, *([prompt] if prompt else [])],
            cwd=self.project.root / folder,
            env={"HOME": str(self.home.root), "PATH": path} | self.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as process:
            try:
                self.output, _ = process.communicate(stdin, timeout=240)
            except subprocess.TimeoutExpired:
                for started in [*psutil.Process(process.pid).children(recursive=True), process]:
                    started.kill()
                raise
        assert process.returncode == 0, self.output
        return log.read_text().splitlines()


class Claude(Client):
    name, package = "claude", "@anthropic-ai/claude-code@2.1.358"
    arguments = ("--allowedTools=Bash,Write,Agent,mcp__lidar-harness", "--permission-mode=acceptEdits", "-p")
    resume = ("--continue",)

    @property
    def environment(self):
        return {
            "ANTHROPIC_BASE_URL": URL,
            "ANTHROPIC_API_KEY": "made-up",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }

    def write(self, name, text):
        return call("Write", file_path=str(self.project.root / name), content=text)

    def shell(self, command):
        return call("Bash", command=command)

    def harness(self, tool):
        return call(f"mcp__lidar-harness__{tool}")

    def delegate(self, prompt, background=False):
        task = {"description": "Help", "prompt": prompt, "subagent_type": "general-purpose"}
        return call("Agent", **task, run_in_background=background)


class OpenCode(Client):
    name, package = "opencode", "opencode-ai@1.19.5"
    arguments = ("run",)
    resume = ("--continue",)

    @property
    def environment(self):
        switches = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
        # Offline, its attempt to fetch the types for plug-ins fails at once. Ours needs none.
        return {f"OPENCODE_DISABLE_{switch}": "1" for switch in switches} | {"npm_config_offline": "true"}

    def user_files(self):
        options = {"baseURL": f"{URL}/v1", "apiKey": "made-up"}
        model = {"limit": {"context": 200_000, "output": 8000}}
        provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"model": model}}
        settings = {"model": "scripted/model", "provider": {"scripted": provider}}
        return {".config/opencode/opencode.json": json.dumps(settings)}

    def write(self, name, text):
        return call("write", filePath=str(self.project.root / name), content=text)

    def shell(self, command):
        return call("bash", command=command, description="Run it")

    def harness(self, tool):
        return call(f"lidar-harness_{tool}")

    def delegate(self, prompt):
        return call("task", description="Help", prompt=prompt, subagent_type="general")


class Codex(Client):
    name, package = "codex", "@openai/codex@0.177.3"
    # The flag stands for the user's approval in /hooks: Codex offers it for runs without a terminal.
    arguments = ("exec", "--dangerously-bypass-hook-trust", "--sandbox=workspace-write")

    @property
    def environment(self):
        return {"SCRIPTED_KEY": "made-up"}

    def user_files(self):
        settings = f"""
            model = "gpt-5.5"
            model_provider = "scripted"
            [model_providers.scripted]
            name = "scripted"
            base_url = "{URL}/v1"
            env_key = "SCRIPTED_KEY"
            wire_api = "responses"
            [projects.{json.dumps(str(self.project.root))}]
            trust_level = "trusted"
        """
        return {".codex/config.toml": settings}

    def write(self, name, text):
        lines = "".join(f"+{line}\n" for line in text.splitlines())
        return {
            "name": "apply_patch",
            "input": f"*** Begin Patch\n*** Add File: {name}\n{lines}*** End Patch\n",
        }

    def shell(self, command):
        return call("exec_command", cmd=command, login=False)

    def harness(self, tool):
        return call(tool) | {"namespace": "mcp__lidar_harness"}


class Gemini(Client):
    name, package = "gemini", "@google/gemini-cli@0.72.0"
    arguments = ("--model=gemini-2.5-flash", "--yolo", "--prompt")

    @property
    def environment(self):
        return {"GEMINI_API_KEY": "made-up", "GOOGLE_GEMINI_BASE_URL": URL}

    def user_files(self):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
        }
        return {
            ".gemini/settings.json": json.dumps(settings),
            ".gemini/trustedFolders.json": json.dumps({str(self.project.root): "TRUST_FOLDER"}),
        }

    def write(self, name, text):
        return call("write_file", file_path=name, content=text)

    def shell(self, command):
        return call("run_shell_command", command=command)

    def harness(self, tool):
        return call(f"mcp_lidar-harness_{tool}")

    def delegate(self, prompt):
        return call("invoke_agent", agent_name="generalist", prompt=prompt)

    def hand_back(self):
        return [call("complete_task", result={"response": "Written."})]


class Copilot(Client):
    name, package = "copilot", "@github/copilot@1.0.102"
    arguments = ("--allow-all", "--no-auto-update", "--prompt")

    @property
    def environment(self):
        return {
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": f"{URL}/v1",
            "COPILOT_PROVIDER_API_KEY": "made-up",
            "COPILOT_MODEL": "scripted",
            # It unpacks itself there, which takes seconds.
            "XDG_CACHE_HOME": str(self.program.parents[2] / "unpacked"),
        }

    def user_files(self):
        return {".copilot/config.json": json.dumps({"trustedFolders": [str(self.project.root)]})}

    def write(self, name, text):
        return call("create", path=str(self.project.root / name), file_text=text)

    def shell(self, command):
        return call("bash", command=command, description="Run it")

    def harness(self, tool):
        return call(f"lidar-harness-{tool}")

    def delegate(self, prompt):
        return call("task", description="Help", prompt=prompt, agent_type="general-purpose", name="helper")


class Qwen(Client):
    name, package = "qwen", "@qwen-code/qwen-code@0.24.4"
    beside = ("node@22.24.0",)
    arguments = ("--yolo", "--prompt")

    @property
    def environment(self):
        return {"OPENAI_API_KEY": "made-up", "OPENAI_BASE_URL": f"{URL}/v1", "OPENAI_MODEL": "scripted"}

    def user_files(self):
        settings = {
            "security": {"auth": {"selectedType": "openai"}},
            "privacy": {"usageStatisticsEnabled": False},
        }
        return {".qwen/settings.json": json.dumps(settings)}

    def write(self, name, text):
        return call("write_file", file_path=str(self.project.root / name), content=text)

    def shell(self, command):
        return call("run_shell_command", command=command)

    def harness(self, tool):
        return call(f"mcp__lidar-harness__{tool}")
