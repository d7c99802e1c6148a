"""Serializes one product with Confluent's client, which also registers its schemas.

Usage: serialize.py avro|protobuf|json REGISTRY_URL TOPIC

Prints two messages as JSON, with bytes in base64. The one with key 1 has its schema
IDs before the payloads, and the one with key 2 has them in headers.
"""

import base64
import datetime as dt
import json
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Callable
from decimal import Decimal
from importlib import import_module
from pathlib import Path
from typing import Any

from confluent_kafka.schema_registry import (
    Schema,
    SchemaReference,
    SchemaRegistryClient,
    header_schema_id_serializer,
    prefix_schema_id_serializer,
)
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, json_format

HERE = Path(__file__).parent

Config = dict[str, Any]
Write = Callable[[SerializationContext], bytes | None]
# Returns the writers of the key with that ID and of the product.
Format = Callable[[SchemaRegistryClient, Config, int], tuple[Write, Write]]

REF = "11111111-2222-4333-8444-555555555555"
PLAIN = {
    "title": "Lamp",
    "stock": 0,
    "serial": 2**53 + 1,
    "active": True,
    "weight": 1.1,
    "ref": REF,
    "size": "LARGE",
    "tier": None,
    "labels": {"room": "hall"},
    "tags": [],
    "embedding": [0.1, -0.2, 0.3],
}


def with_maker(
    registry: SchemaRegistryClient, schema_type: str, suffix: str, name: str
) -> Schema:
    """Returns the product's schema, which refers to the maker's by that name."""
    subject = f"maker.{suffix}"
    maker = Schema((HERE / subject).read_text(), schema_type)
    registry.register_schema(subject, maker)
    text = (HERE / f"product.{suffix}").read_text()
    return Schema(text, schema_type, [SchemaReference(name, subject, 1)])


def avro(
    registry: SchemaRegistryClient, config: Config, key_id: int
) -> tuple[Write, Write]:
    key_schema = {
        "type": "record",
        "name": "Key",
        "fields": [{"name": "id", "type": "long"}],
    }
    keys = AvroSerializer(registry, json.dumps(key_schema), conf=config)
    schema = with_maker(registry, "AVRO", "avsc", "shop.Maker")
    values = AvroSerializer(registry, schema, conf=config)
    product = PLAIN | {
        "price": Decimal("-1.50"),
        "day": dt.date(2024, 10, 4),
        "at": dt.datetime(2023, 11, 14, 22, 13, 20, 123456, dt.UTC),
        "opens": dt.time(9, 30),
        "ref": uuid.UUID(REF),
        "thumb": b"\x01\x02",
        "code": 42,
        "makers": [{"name": "Lumo", "since": dt.date(1999, 12, 31)}],
    }
    return lambda ctx: keys({"id": key_id}, ctx), lambda ctx: values(product, ctx)


def json_schema(
    registry: SchemaRegistryClient, config: Config, key_id: int
) -> tuple[Write, Write]:
    key_schema = {
        "title": "Key",
        "type": "object",
        "properties": {"id": {"type": "integer"}},
    }
    keys = JSONSerializer(json.dumps(key_schema), registry, conf=config)
    schema = with_maker(registry, "JSON", "schema.json", "maker.schema.json")
    values = JSONSerializer(schema, registry, conf=config)
    product = PLAIN | {
        "price": -1.5,
        "day": "2024-10-04",
        "at": "2023-11-14T23:13:20.123456+01:00",
        "opens": "09:30:00",
        "thumb": "AQI=",
        "code": 42,
        "makers": [{"name": "Lumo", "since": "1999-12-31"}],
    }
    return lambda ctx: keys({"id": key_id}, ctx), lambda ctx: values(product, ctx)


def generate_product_module() -> Any:
    """Runs protoc, with the imports that the installed packages define."""
    imports = descriptor_pb2.FileDescriptorSet()
    for name in (
        "confluent_kafka.schema_registry.confluent.type.decimal_pb2",
        "google.protobuf.timestamp_pb2",
        "google.protobuf.wrappers_pb2",
        "google.type.date_pb2",
        "google.type.timeofday_pb2",
    ):
        import_module(name).DESCRIPTOR.CopyToProto(imports.file.add())
    # The generated code imports Confluent's types by their .proto path.
    for package in ("confluent", "confluent.type", "confluent.type.decimal_pb2"):
        sys.modules[package] = import_module(
            f"confluent_kafka.schema_registry.{package}"
        )
    with tempfile.TemporaryDirectory() as out:
        descriptors = Path(out, "imports.pb")
        descriptors.write_bytes(imports.SerializeToString())
        flags = [
            f"-I{HERE}",
            f"--descriptor_set_in={descriptors}",
            f"--python_out={out}",
        ]
        protoc = [sys.executable, "-m", "grpc_tools.protoc"]
        subprocess.run([*protoc, *flags, "maker.proto", "product.proto"], check=True)
        sys.path.append(out)
        return import_module("product_pb2")


def protobuf(
    registry: SchemaRegistryClient, config: Config, key_id: int
) -> tuple[Write, Write]:
    module = generate_product_module()
    keys = ProtobufSerializer(module.Key, registry, config)
    values = ProtobufSerializer(module.Catalogue.Product, registry, config)
    fields = PLAIN | {
        "price": {"value": "/2o=", "precision": 3, "scale": 2},
        "day": {"year": 2024, "month": 10, "day": 4},
        "at": "2023-11-14T22:13:20.123456Z",
        "opens": {"hours": 9, "minutes": 30},
        "thumb": "AQI=",
        "number": 42,
        "makers": [{"name": "Lumo", "since": {"year": 1999, "month": 12, "day": 31}}],
    }
    key = module.Key(id=key_id)
    product = json_format.ParseDict(fields, module.Catalogue.Product())
    return lambda ctx: keys(key, ctx), lambda ctx: values(product, ctx)


FORMATS: dict[str, Format] = {"avro": avro, "protobuf": protobuf, "json": json_schema}


def main(format_name: str, url: str, topic: str) -> None:
    framings = {1: prefix_schema_id_serializer, 2: header_schema_id_serializer}
    messages = []
    for key_id, framing in framings.items():
        # A header holds a GUID, which the test's registry tells only in a fresh lookup.
        registry = SchemaRegistryClient({"url": url})
        config = {"schema.id.serializer": framing, "auto.register.schemas": key_id == 1}
        write_key, write_value = FORMATS[format_name](registry, config, key_id)
        headers: dict[str, Any] = {}
        key = write_key(SerializationContext(topic, MessageField.KEY, headers))
        value = write_value(SerializationContext(topic, MessageField.VALUE, headers))
        messages.append({"key": key, "value": value, "headers": headers})
    json.dump(messages, sys.stdout, default=lambda b: base64.b64encode(b).decode())


if __name__ == "__main__":
    main(*sys.argv[1:])
