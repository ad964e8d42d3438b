// Passes OpenCode's events to `lidar-harness hook opencode`, and shows the model what comes back.
import { spawn } from "node:child_process";

const OFF = "lidar-harness: checking is off, so silence does not mean that the code is clean";

export const LidarHarness = async ({ client, directory }) => {
  const parents = new Map();
  const starts = new Map();
  const toldOff = new Set();

  const run = (event) =>
    new Promise((resolve, reject) => {
      const [program, ...args] = hook.command;
      const child = spawn(program, args, { cwd: directory, timeout: hook.timeoutMs });
      child.stdout.setEncoding("utf8");
      let output = "";
      let complaint = "";
      child.stdout.on("data", (chunk) => (output += chunk));
      child.stderr.on("data", (chunk) => (complaint += chunk));
      child.on("error", reject);
      child.stdin.on("error", () => {}); // the exit status tells
      child.on("close", (status) =>
        status === 0 ? resolve(output) : reject(new Error(complaint.trim().slice(-300) || "the hook failed")),
      );
      child.stdin.end(JSON.stringify(event));
    });

  // A run with no terminal has nowhere to show it.
  const tellUser = (message) => client?.tui?.showToast({ body: { message, variant: "warning" } }).catch(() => {});

  // The context for the model. It never throws, since that would fail the agent's tool call.
  const send = async (id, name, fields = {}, shown = false) => {
    let top = id;
    while (parents.has(top)) top = parents.get(top);
    const ids = top === id ? { session_id: id } : { session_id: top, agent_id: id };
    try {
      const output = JSON.parse((await run({ ...ids, cwd: directory, hook_event_name: name, ...fields })) || "{}");
      if (output.systemMessage) tellUser(output.systemMessage);
      return output.hookSpecificOutput?.additionalContext ?? "";
    } catch (error) {
      if (!shown || toldOff.has(id)) return "";
      toldOff.add(id);
      return `${OFF}: ${error.message}`;
    }
  };

  // OpenCode has no event for a resumed session, and does not wait for its event handlers.
  const started = (id, source = "resume") => {
    if (!starts.has(id)) starts.set(id, send(id, "SessionStart", { source }));
    return starts.get(id);
  };

  return {
    event: async ({ event: { type, properties } }) => {
      if (type === "session.created") {
        const { id, parentID } = properties.info;
        if (parentID) parents.set(id, parentID);
        await started(id, "startup");
      } else if (type === "session.compacted") {
        starts.set(properties.sessionID, send(properties.sessionID, "SessionStart", { source: "compact" }));
      } else if (type === "session.idle") {
        await send(properties.sessionID, "Stop");
      }
    },

    "chat.message": async ({ sessionID }, { message, parts }) => {
      await started(sessionID);
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      const prompt = typed.map((part) => part.text).join("\n");
      const text = await send(sessionID, "UserPromptSubmit", { prompt }, true);
      const id = `${parts.at(-1)?.id ?? "prt_"}lidar`; // parts are ordered by id
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    },

    "tool.execute.before": async ({ sessionID, tool }) => {
      if (tool === "bash" || tool.startsWith("lidar-harness_")) {
        await send(sessionID, "PreToolUse", { tool_name: tool });
      }
    },

    "tool.execute.after": async ({ sessionID, tool, args }, result) => {
      await started(sessionID);
      const text = await send(sessionID, "PostToolUse", { tool_name: tool, tool_input: args }, true);
      if (!text || !result) return;
      if (Array.isArray(result.content)) result.content.push({ type: "text", text });
      else result.output = `${result.output ?? ""}\n\n${text}`;
    },
  };
};
