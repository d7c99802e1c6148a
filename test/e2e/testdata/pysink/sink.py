"""A vecsink plugin that follows plugin/protocol/*.proto and uses no code of vecsink.

It keeps each object as a JSON file. The modules that protoc generates from the two
.proto files lie beside it.
"""

import json
import os
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from typing import Any

grpc = import_module("grpc")
json_format = import_module("google.protobuf.json_format")
data = import_module("data_pb2")
calls = import_module("sink_pb2")
service = import_module("sink_pb2_grpc")


def plain(value: Any) -> object:
    """Returns a Value as Python's json module takes it."""
    match value.WhichOneof("kind"):
        case None:
            return None
        case "boolean" | "integer" | "number" | "decimal" as kind:
            scalar: object = getattr(value, kind)
            return scalar
        case "text":
            return str(value.text, "utf-8")
        case "struct":
            return plain_fields(value.struct.fields)
        case "list":
            return [plain(item) for item in value.list.items]
        case "json_numbers":
            return list(json.loads(f"[{value.json_numbers}]"))
        case kind:
            raise ValueError(f"this sink cannot store a value of the kind {kind}")


def plain_fields(fields: Any) -> dict[str, object]:
    return {str(field.name, "utf-8"): plain(field.value) for field in fields}


class Sink:
    folder: Path

    def Open(self, request: Any, _context: object) -> Any:
        self.folder = Path(request.config["folder"])
        self.folder.mkdir(exist_ok=True)
        return calls.OpenResponse()

    def Write(self, request: Any, _context: object) -> Any:
        failed = {}
        for i, doc in enumerate(data.Documents.FromString(request.documents).documents):
            try:
                self.apply(doc)
            except ValueError as error:
                bad = calls.Error.CLASS_BAD_RECORD
                failed[i] = calls.Error(message=str(error), **{"class": bad})
            except OSError as error:
                failed[i] = calls.Error(message=str(error))
        return calls.WriteResponse(failed=failed)

    def apply(self, doc: Any) -> None:
        path = self.folder / f"{uuid.UUID(bytes=doc.id)}.json"
        if doc.delete:
            path.unlink(missing_ok=True)
            return
        vectors = [list(vector.dense) for vector in doc.vectors]
        stored = {"fields": plain_fields(doc.fields), "vectors": vectors}
        path.write_text(json.dumps(stored))


def validate() -> None:
    request = calls.ValidateRequest()
    json_format.Parse(sys.stdin.read(), request, ignore_unknown_fields=True)
    response = calls.ValidateResponse(tenants_refusal="this sink has no tenants")
    if not Path(request.config["folder"]).is_absolute():
        response.faults.add(key="folder", message="use an absolute path")
    print(json_format.MessageToJson(response))


def serve() -> None:
    worker = os.getppid()
    socket = Path(os.environ["PLUGIN_UNIX_SOCKET_DIR"], "sink")
    options = [("grpc.max_receive_message_length", -1)]
    server = grpc.server(ThreadPoolExecutor(), options=options)
    # The generated base class answers the optional calls with UNIMPLEMENTED.
    servicer = type("Servicer", (Sink, service.SinkServicer), {})
    service.add_SinkServicer_to_server(servicer(), server)
    server.add_insecure_port(f"unix:{socket}")
    server.start()
    print(f"1|2|unix|{socket}|grpc", flush=True)
    while os.getppid() == worker:
        time.sleep(0.2)
    os._exit(1)


if __name__ == "__main__":
    if sys.argv[1:] == ["validate"]:
        validate()
    else:
        serve()
