from command_agent.cli import main

main()
