from agent.run.details import READ_BY_TOOLS as READ_BY_TOOLS
