format: 1
name: delegate
steps:
  - {id: ask, run: agent.ask, with: {agent: clerk, request: stocktaking}}
