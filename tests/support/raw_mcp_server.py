"""An MCP server without the library, which would not let it misbehave. A call's argument `how` says in what way."""

import json
import sys

PAID = {"type": "object", "properties": {"paid": {"type": "integer"}}, "required": ["paid"]}
TOOLS = [
    {"name": name, "inputSchema": {"type": "object"}, "outputSchema": PAID, "annotations": {"readOnlyHint": looks}}
    for name, looks in (("pay", False), ("look", True))
]
PROGRESS = json.dumps(
    {"jsonrpc": "2.0", "method": "notifications/progress", "params": {"progressToken": "x" * 2000, "progress": 1}}
)
ENDLESS = {"endless line": "x" * 2**16, "endless progress": f"{PROGRESS}\n", "endless noise": "noise\n"}


def reply_to(message):
    match message:
        case {"method": "initialize", "params": {"protocolVersion": version}}:
            about = {"name": "raw", "version": "1"}
            reply = {"result": {"protocolVersion": version, "capabilities": {"tools": {}}, "serverInfo": about}}
        case {"method": "tools/list"}:
            reply = {"result": {"tools": TOOLS}}
        case {"params": {"arguments": {"how": "refuse"}}}:
            reply = {"error": {"code": -32602, "message": "No such account"}}
        case {"params": {"arguments": {"how": "wrong output"}}}:
            reply = {"result": {"content": [], "structuredContent": {"paid": "yes"}}}
        case {"method": "tools/call"}:
            reply = {"result": {"content": [], "structuredContent": {"paid": 1}}}
        case _:
            reply = {"error": {"code": -32601, "message": "Method not found"}}
    return json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply})


if __name__ == "__main__":
    for message in map(json.loads, sys.stdin):
        how = message.get("params", {}).get("arguments", {}).get("how")
        while how in ENDLESS:
            sys.stdout.write(ENDLESS[how])
        if how == "log":
            sys.stderr.write("a line of the log\n" * 500_000)
        if "id" in message:
            print(reply_to(message), flush=True)
