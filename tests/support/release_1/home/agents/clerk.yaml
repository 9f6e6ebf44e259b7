format: 1
description: Keeps the log
commands: [file.*]
planner: release_clerk:Clerk
