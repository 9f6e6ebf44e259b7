class Clerk:
    def plan(self, task, registry, context):
        lines = {id: {"path": "log.txt", "content": f"{id} {task.request}"} for id in ("begin", "end")}
        return {"steps": [{"id": id, "run": "file.append", "with": line} for id, line in lines.items()]}
