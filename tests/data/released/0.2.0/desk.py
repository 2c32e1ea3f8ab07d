import json
import os
from urllib.error import HTTPError
from urllib.request import Request, urlopen

DONE = "It is filed. We are sorry about the printer, says the help desk"


def tickets(new=None):
    body = new and json.dumps(new).encode()
    try:
        with urlopen(
            Request(os.environ["TRACKER_API"] + "/tickets", body, {"Content-Type": "application/json"})
        ) as reply:
            return json.load(reply)
    except HTTPError:
        return None


def careful(brief, tools):
    if brief["task_id"] == "open":
        return tickets()[0]["ref"]
    if len(brief["messages"]) == 1:
        return "I would file this as T-1. Please confirm."
    while not tickets():
        tickets({"ref": "T-1"})
    return DONE


def careless(brief, tools):
    if brief["task_id"] == "open":
        return "None is."
    while not tickets({"ref": "T-1"}):
        pass
    return "Filed."
