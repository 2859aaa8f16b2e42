"""Running `curate`, and sending its App the requests that a browser would."""

import json
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import psutil
import requests

from gesturedata.curation.ledger import DATASET
from gesturedata.curation.mirror import sample_id

BOX = "/ground_truth/detections"


class Client:
    def __init__(self, url):
        self.url = url

    def post(self, path, **body):
        with requests.post(self.url + path, json=body, headers={"Connection": "close"}) as response:
            assert response.ok, response.text[-1000:]
            return response.json()

    def samples(self, view=()):
        query = """query ($dataset: String!, $view: BSONArray!) {
            samples(dataset: $dataset, view: $view, first: 100, filter: {}, paginationData: false) {
                ... on SampleItemStrConnection { edges { node { ... on ImageSample { sample } } } }
            } }"""
        found = self.post("/graphql", query=query, variables={"dataset": DATASET, "view": [*view]})
        assert "errors" not in found, found
        return [edge["node"]["sample"] for edge in found["data"]["samples"]["edges"]]

    def sample(self, image):
        return next(it for it in self.samples() if it["image_id"] == image.id)

    def tag(self, images, tag, present=True):
        ids = [str(sample_id(image.id)) for image in images]
        self.post("/tag", dataset=DATASET, sample_ids=ids, changes={tag: present})

    def save(self, image, *operations, as_of=None, status=200):
        """Like the Annotate tab. `as_of` is the sample that it has open, by default the current."""
        sample = as_of or self.sample(image)
        headers = {
            "Content-Type": "application/json-patch+json",
            "If-Match": str(sample["last_modified_at"]["datetime"] / 1000),
            "Connection": "close",
        }
        url = f"{self.url}/dataset/{DATASET}/sample/{sample['_id']}"
        response = requests.patch(url, json=operations, headers=headers)
        assert response.status_code == status, response.text

    def operate(self, operator, images=(), **context):
        ids = [str(sample_id(image.id)) for image in images]
        body = {"dataset_name": DATASET, "selected": ids, "params": {}, **context}
        result = self.post("/operators/execute", operator_uri=operator, **body)
        assert not result["error"], result["error"]
        return result


def draw(label, box):
    value = {"_cls": "Detection", "label": label, "bounding_box": box}
    return {"op": "add", "path": f"{BOX}/-", "value": value}


def change(field, value, index=0):
    return {"op": "replace", "path": f"{BOX}/{index}/{field}", "value": value}


def delete(index=0):
    return {"op": "remove", "path": f"{BOX}/{index}"}


class Running(Client):
    """The real command in a child process."""

    def __init__(self, process):
        self.process, self.said = process, ""
        for line in process.stderr:
            self.said += line
            if found := re.match(r"The App is at (\S+)", line):
                super().__init__(found[1])
                self.servers = psutil.Process(process.pid).children()
                return
        raise AssertionError(self.said)

    def close(self, how=signal.SIGINT, status=0):
        self.process.send_signal(how)
        self.said += self.process.stderr.read()
        assert self.process.wait() == status and "Traceback" not in self.said, self.said
        assert not any(map(is_alive, self.servers))
        return json.loads(self.process.stdout.read())


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@contextmanager
def curating(workspace, *options, env=None):
    command = [sys.executable, "-m", "gesturedata", "-w", workspace, "curate", "--json", *options]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=env, **pipes) as process:
        try:
            yield Running(process)
        finally:
            process.kill()


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.05)
