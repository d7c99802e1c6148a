openapi: 3.0.3
info:
  title: vecsink
  version: "1"
  description: |
    Kafka Connect's REST API, as a vecsink worker serves it. Any worker of a cluster answers any request, and a
    read after a write sees that write. A path may end in a slash. compatibility.md lists the differences from
    Java Connect.

    Every route may also answer with an `Error`: 401 without the credentials that `rest.auth` asks for, 403 to a
    browser's cross-origin write, 429 after too many failed logins, 500 if Kafka does not answer, and 503 while the worker starts.
  license: {name: Apache-2.0}
servers:
  - url: http://localhost:8083
security:
  - {}
  - basic: []
  - bearer: []
tags:
  - {name: worker}
  - {name: configs}
  - {name: running}
  - {name: offsets}
  - {name: plugins}
  - {name: loggers}
  - {name: vecsink}

paths:
  /:
    get:
      tags: [worker]
      operationId: getServerInfo
      summary: The worker's version and its Kafka cluster
      responses:
        "200":
          description: Who answers.
          content: {application/json: {schema: {$ref: "#/components/schemas/ServerInfo"}}}
        default: {$ref: "#/components/responses/Error"}
  /health:
    get:
      tags: [worker]
      operationId: getHealth
      summary: Whether the worker is in its cluster
      description: Needs no credentials. Waits up to 10 seconds for a worker that is starting.
      security: []
      responses:
        "200":
          description: Healthy.
          content: {application/json: {schema: {$ref: "#/components/schemas/Health"}}}
        "500":
          description: It has lost contact with its group.
          content: {application/json: {schema: {$ref: "#/components/schemas/Health"}}}
        "503":
          description: It has not joined yet.
          content: {application/json: {schema: {$ref: "#/components/schemas/Health"}}}
        default: {$ref: "#/components/responses/Error"}
  /health/live:
    get:
      tags: [vecsink]
      operationId: getLiveness
      summary: Whether the worker's process answers
      description: Needs no credentials, and holds while Kafka is away.
      security: []
      responses:
        "200":
          description: It does.
          content: {application/json: {schema: {$ref: "#/components/schemas/Probe"}}}
        default: {$ref: "#/components/responses/Error"}
  /health/ready:
    get:
      tags: [vecsink]
      operationId: getReadiness
      summary: Whether the worker is in its cluster, at once
      description: Needs no credentials.
      security: []
      responses:
        "200":
          description: It is.
          content: {application/json: {schema: {$ref: "#/components/schemas/Probe"}}}
        "503":
          description: It has not joined yet, or has lost contact.
          content: {application/json: {schema: {$ref: "#/components/schemas/Probe"}}}
        default: {$ref: "#/components/responses/Error"}
  /overview:
    get:
      tags: [vecsink]
      operationId: listOverviews
      summary: Every connector's lag, rate, stages and last error, for the whole cluster
      responses:
        "200":
          description: By name. If Kafka is away, what is not known is null.
          content:
            application/json:
              schema:
                type: object
                required: [connectors]
                properties:
                  connectors: {type: array, items: {$ref: "#/components/schemas/Overview"}}
        default: {$ref: "#/components/responses/Error"}
  /metrics:
    get:
      tags: [worker]
      operationId: getMetrics
      summary: This worker's metrics
      responses:
        "200":
          description: Prometheus's text format.
          content: {text/plain: {schema: {type: string}}}
        default: {$ref: "#/components/responses/Error"}

  /connectors:
    get:
      tags: [configs]
      operationId: listConnectors
      summary: List the connectors
      parameters:
        - name: expand
          in: query
          description: "`info`, `status` or both. Other values add nothing."
          schema: {type: array, items: {type: string}}
      responses:
        "200":
          description: Their names; with `expand`, their details by name.
          content:
            application/json:
              schema:
                oneOf:
                  - {type: array, items: {type: string}}
                  - {type: object, additionalProperties: {$ref: "#/components/schemas/ExpandedConnector"}}
        default: {$ref: "#/components/responses/Error"}
    post:
      tags: [configs]
      operationId: createConnector
      summary: Create a connector
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/NewConnector"}}}
      responses:
        "201": {$ref: "#/components/responses/Created"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "409":
          description: A connector has that name.
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "413": {$ref: "#/components/responses/TooLarge"}
        default: {$ref: "#/components/responses/Error"}
  /connectors/{name}:
    parameters: [$ref: "#/components/parameters/name"]
    get:
      tags: [configs]
      operationId: getConnector
      summary: A connector's config and tasks
      responses:
        "200":
          description: The connector.
          headers: {ETag: {$ref: "#/components/headers/ETag"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Connector"}}}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      tags: [configs]
      operationId: deleteConnector
      summary: Delete a connector
      description: Its offsets stay, and so does what it has stored.
      parameters: [$ref: "#/components/parameters/ifMatch"]
      responses:
        "204": {description: Deleted.}
        "404": {$ref: "#/components/responses/NotFound"}
        "412": {$ref: "#/components/responses/Outdated"}
        default: {$ref: "#/components/responses/Error"}
  /connectors/{name}/config:
    parameters: [$ref: "#/components/parameters/name"]
    get:
      tags: [configs]
      operationId: getConfig
      summary: A connector's config
      responses:
        "200":
          description: The keys that were given, and `name`.
          headers: {ETag: {$ref: "#/components/headers/ETag"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Config"}}}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}
    put:
      tags: [configs]
      operationId: putConfig
      summary: Create a connector, or replace its config
      description: The config that it has already leaves running tasks alone, and restarts failed ones.
      parameters: [$ref: "#/components/parameters/ifMatch"]
      requestBody: {$ref: "#/components/requestBodies/Config"}
      responses:
        "200": {$ref: "#/components/responses/Connector"}
        "201": {$ref: "#/components/responses/Created"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "412": {$ref: "#/components/responses/Outdated"}
        "413": {$ref: "#/components/responses/TooLarge"}
        default: {$ref: "#/components/responses/Error"}
    patch:
      tags: [configs]
      operationId: patchConfig
      summary: Change some keys of a config
      description: A null removes its key. Simultaneous requests all take effect, through whichever workers.
      parameters: [$ref: "#/components/parameters/ifMatch"]
      requestBody: {$ref: "#/components/requestBodies/Config"}
      responses:
        "200": {$ref: "#/components/responses/Connector"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "404": {$ref: "#/components/responses/NotFound"}
        "412": {$ref: "#/components/responses/Outdated"}
        "413": {$ref: "#/components/responses/TooLarge"}
        default: {$ref: "#/components/responses/Error"}
  /connectors/{name}/tasks:
    parameters: [$ref: "#/components/parameters/name"]
    get:
      tags: [configs]
      operationId: listTasks
      summary: A connector's tasks and their configs
      responses:
        "200":
          description: The tasks, in order. A stopped connector has none.
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Task"}}}}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}
  /connectors/{name}/tasks-config:
    parameters: [$ref: "#/components/parameters/name"]
    get:
      tags: [configs]
      operationId: getTasksConfig
      summary: The tasks' configs, for clients of Connect 3
      deprecated: true
      responses:
        "200":
          description: The configs, by `<name>-<task>`.
          content: {application/json: {schema: {type: object, additionalProperties: {$ref: "#/components/schemas/Config"}}}}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}

  /connectors/{name}/status:
    parameters: [$ref: "#/components/parameters/name"]
    get:
      tags: [running]
      operationId: getStatus
      summary: How a connector and its tasks are doing
      responses:
        "200":
          description: The status, which every connector has from its creation on.
          content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}
  /connectors/{name}/overview:
    parameters: [$ref: "#/components/parameters/name"]
    get:
      tags: [vecsink]
      operationId: getOverview
      summary: One connector's lag, rate, stages and last error, for the whole cluster
      responses:
        "200":
          description: If Kafka is away, what is not known is null.
          content: {application/json: {schema: {$ref: "#/components/schemas/Overview"}}}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}
  /connectors/{name}/tasks/{task}/status:
    parameters: [$ref: "#/components/parameters/name", $ref: "#/components/parameters/task"]
    get:
      tags: [running]
      operationId: getTaskStatus
      summary: How one task is doing
      responses:
        "200":
          description: The status.
          content: {application/json: {schema: {$ref: "#/components/schemas/TaskStatus"}}}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}
  /connectors/{name}/pause:
    parameters: [$ref: "#/components/parameters/name"]
    put:
      tags: [running]
      operationId: pauseConnector
      summary: Pause a connector
      responses:
        "202": {description: Its tasks will finish their writes and be `PAUSED`.}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}
  /connectors/{name}/resume:
    parameters: [$ref: "#/components/parameters/name"]
    put:
      tags: [running]
      operationId: resumeConnector
      summary: Resume a paused or stopped connector
      responses:
        "202": {description: Its tasks will go on from their offsets.}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}
  /connectors/{name}/stop:
    parameters: [$ref: "#/components/parameters/name"]
    put:
      tags: [running]
      operationId: stopConnector
      summary: Stop a connector, so that its offsets can be changed
      responses:
        "204": {description: Its tasks will finish their writes and be removed.}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}
  /connectors/{name}/restart:
    parameters: [$ref: "#/components/parameters/name"]
    post:
      tags: [running]
      operationId: restartConnector
      summary: Restart a connector, and its tasks if asked
      parameters:
        - {name: includeTasks, in: query, schema: {type: boolean, default: false}}
        - {name: onlyFailed, in: query, schema: {type: boolean, default: false}}
      responses:
        "202":
          description: An option was set. What restarts is `RESTARTING`.
          content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}
        "204": {description: No option was set. The tasks are left alone.}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}
  /connectors/{name}/tasks/{task}/restart:
    parameters: [$ref: "#/components/parameters/name", $ref: "#/components/parameters/task"]
    post:
      tags: [running]
      operationId: restartTask
      summary: Restart one task
      responses:
        "204": {description: The task will restart.}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}
  /connectors/{name}/topics:
    parameters: [$ref: "#/components/parameters/name"]
    get:
      tags: [running]
      operationId: getTopics
      summary: The topics that a connector has read from
      responses:
        "200":
          description: One entry, under the connector's name. An unknown connector has an empty list.
          content: {application/json: {schema: {type: object, additionalProperties: {$ref: "#/components/schemas/Topics"}}}}
        "403": {$ref: "#/components/responses/TrackingOff"}
        default: {$ref: "#/components/responses/Error"}
  /connectors/{name}/topics/reset:
    parameters: [$ref: "#/components/parameters/name"]
    put:
      tags: [running]
      operationId: resetTopics
      summary: Forget the topics that a connector has read from
      responses:
        "202": {description: Forgotten.}
        "403": {$ref: "#/components/responses/TrackingOff"}
        default: {$ref: "#/components/responses/Error"}

  /connectors/{name}/search:
    parameters: [$ref: "#/components/parameters/name"]
    post:
      tags: [vecsink]
      operationId: search
      summary: Search what a connector has written
      description: Give either a query or a vector. A query is embedded as the connector embeds its records, or else left to the store.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                query: {type: string}
                vector: {type: array, items: {type: number}}
                vector_name: {type: string, description: For a collection with several vectors.}
                limit: {type: integer, minimum: 1, maximum: 1000, default: 10}
                filters:
                  type: array
                  maxItems: 100
                  items:
                    type: object
                    required: [field, value]
                    additionalProperties: false
                    properties:
                      field: {type: string}
                      operator: {type: string, enum: ["=", "<", "<=", ">", ">="], default: "="}
                      value: {oneOf: [{type: string}, {type: number}, {type: boolean}]}
                collection: {type: string, description: Needed if the connector writes to several.}
                tenant: {type: string}
                embed_with: {type: string, description: "Another connector, whose model embeds the query."}
      responses:
        "200":
          description: One hit for each document, best first.
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  required: [id, score, properties]
                  properties:
                    id: {type: string}
                    score: {type: number}
                    properties: {type: object}
        "400": {$ref: "#/components/responses/BadRequest"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "502":
          description: The store or the embedding service failed.
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        default: {$ref: "#/components/responses/Error"}

  /connectors/{name}/offsets:
    parameters: [$ref: "#/components/parameters/name"]
    get:
      tags: [offsets]
      operationId: getOffsets
      summary: The offsets of a connector's consumer group
      responses:
        "200":
          description: The committed offsets.
          content: {application/json: {schema: {$ref: "#/components/schemas/Offsets"}}}
        "400":
          description: vecsink lacks the connector's class.
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}
    patch:
      tags: [offsets]
      operationId: alterOffsets
      summary: Set or delete some offsets of a stopped connector
      description: A null offset deletes the partition's. Numbers may be given as strings.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Offsets"}}}
      responses:
        "200": {$ref: "#/components/responses/OffsetsChanged"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      tags: [offsets]
      operationId: resetOffsets
      summary: Delete all offsets of a stopped connector
      responses:
        "200": {$ref: "#/components/responses/OffsetsChanged"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}

  /try:
    post:
      tags: [vecsink]
      operationId: tryConfig
      summary: What a config makes of some records
      description: Writes and commits nothing. The config may hold the masks of the stored connector that it names, as in an update.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [config]
              properties:
                config: {$ref: "#/components/schemas/GivenConfig"}
                records:
                  description: Without them, records come from the config's topics.
                  type: array
                  maxItems: 1000
                  items:
                    type: object
                    properties:
                      topic: {type: string, description: By default the config's first.}
                      key: {type: string, nullable: true}
                      value: {type: string, nullable: true, description: Null for a tombstone.}
                      headers: {type: object, additionalProperties: {type: string}}
                count: {type: integer, default: 5, maximum: 1000, description: How many records to take from the topics.}
                oldest: {type: boolean, default: false, description: Whether to take the oldest and not the newest.}
      responses:
        "200":
          description: The outcomes, also of bad records.
          content: {application/json: {schema: {$ref: "#/components/schemas/Trial"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "413": {$ref: "#/components/responses/TooLarge"}
        default: {$ref: "#/components/responses/Error"}
  /connectors/{name}/diff:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      tags: [vecsink]
      operationId: diffConfig
      summary: What storing a config would change
      description: Changes nothing. The connector need not exist.
      requestBody: {$ref: "#/components/requestBodies/Config"}
      responses:
        "200":
          description: The differences, or the config's errors.
          content: {application/json: {schema: {$ref: "#/components/schemas/Difference"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        default: {$ref: "#/components/responses/Error"}
  /connectors/{name}/verify:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      tags: [vecsink]
      operationId: verifyConnector
      summary: Compare the store with the topics
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                repair: {type: boolean, default: false}
                include_unattributed: {type: boolean, default: false, description: Whether objects that no record accounts for count as left over.}
                search_all: {type: boolean, default: false, description: "Whether to check that searches find every object, and not just a sample."}
      responses:
        "200": {$ref: "#/components/responses/Events"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Busy"}
        default: {$ref: "#/components/responses/Error"}
  /connectors/{name}/dead-letters:
    parameters: [{$ref: "#/components/parameters/name"}]
    get:
      tags: [vecsink]
      operationId: listDeadLetters
      summary: The dead letters, grouped by cause
      parameters:
        - {name: limit, in: query, description: How many of each partition's newest to look at., schema: {type: integer, default: 10000, minimum: 1, maximum: 1000000}}
        - {name: examples, in: query, description: How many to show for each cause., schema: {type: integer, default: 3, minimum: 0, maximum: 100}}
      responses:
        "200":
          description: The causes, the most frequent first.
          content: {application/json: {schema: {$ref: "#/components/schemas/DeadLetters"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}
  /connectors/{name}/dead-letters/replay:
    parameters: [{$ref: "#/components/parameters/name"}]
    post:
      tags: [vecsink]
      operationId: replayDeadLetters
      summary: Write the dead letters that are still their objects' newest version
      requestBody:
        content: {application/json: {schema: {type: object, properties: {dry_run: {type: boolean, default: false}}}}}
      responses:
        "200": {$ref: "#/components/responses/Events"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Busy"}
        default: {$ref: "#/components/responses/Error"}

  /connector-plugins:
    get:
      tags: [plugins]
      operationId: listPlugins
      summary: List the plugins
      parameters:
        - {name: connectorsOnly, in: query, schema: {type: boolean, default: true}}
      responses:
        "200":
          description: The sinks; with `connectorsOnly=false`, the converters, transforms and predicates too.
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Plugin"}}}}
        default: {$ref: "#/components/responses/Error"}
  /connector-plugins/{plugin}/config:
    parameters: [$ref: "#/components/parameters/plugin"]
    get:
      tags: [plugins]
      operationId: getPluginKeys
      summary: The keys that a plugin takes
      responses:
        "200":
          description: The keys. A sink's include those that every connector has.
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/KeyDefinition"}}}}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}
  /connector-plugins/{plugin}/config/validate:
    parameters: [$ref: "#/components/parameters/plugin"]
    put:
      tags: [plugins]
      operationId: validateConfig
      summary: Check a config without storing it
      description: Its `connector.class` must name the sink in the path. No store is contacted.
      parameters:
        - name: classes
          in: query
          description: Whether `recommended_values` lists the classes that a key may name. Connect has no such parameter.
          schema: {type: boolean, default: false}
      requestBody: {$ref: "#/components/requestBodies/Config"}
      responses:
        "200":
          description: The verdict, with or without errors.
          content: {application/json: {schema: {$ref: "#/components/schemas/Validation"}}}
        "400": {$ref: "#/components/responses/BadRequest"}
        "413": {$ref: "#/components/responses/TooLarge"}
        default: {$ref: "#/components/responses/Error"}

  /admin/loggers:
    get:
      tags: [loggers]
      operationId: listLoggers
      summary: This worker's loggers
      responses:
        "200":
          description: Their levels, by name.
          content: {application/json: {schema: {type: object, additionalProperties: {$ref: "#/components/schemas/Logger"}}}}
        default: {$ref: "#/components/responses/Error"}
  /admin/loggers/{logger}:
    parameters:
      - {name: logger, in: path, required: true, description: "`root`, or a name such as `vecsink.task`.", schema: {type: string}}
    get:
      tags: [loggers]
      operationId: getLogger
      summary: One logger's level
      responses:
        "200":
          description: The level.
          content: {application/json: {schema: {$ref: "#/components/schemas/Logger"}}}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}
    put:
      tags: [loggers]
      operationId: setLogger
      summary: Set the level of a logger and its descendants, until the worker ends
      parameters:
        - {name: scope, in: query, schema: {type: string, enum: [worker, cluster], default: worker}}
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, required: [level], properties: {level: {$ref: "#/components/schemas/Level"}}}
      responses:
        "200":
          description: The loggers of this worker whose level has changed.
          content: {application/json: {schema: {type: array, items: {type: string}}}}
        "204": {description: Every running worker has been told.}
        "400": {$ref: "#/components/responses/BadRequest"}
        "404":
          description: There is no such level.
          content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
        "413": {$ref: "#/components/responses/TooLarge"}
        default: {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    basic: {type: http, scheme: basic}
    bearer: {type: http, scheme: bearer}

  parameters:
    name: {name: name, in: path, required: true, description: The connector's name., schema: {type: string}}
    task: {name: task, in: path, required: true, description: The task's number., schema: {type: integer, minimum: 0}}
    plugin: {name: plugin, in: path, required: true, description: "A class, or the part after its last dot.", schema: {type: string}}
    ifMatch:
      name: If-Match
      in: header
      description: Makes the change only if the config still has this `ETag`, or one of this list. `*` asks only that the connector exists.
      schema: {type: string}

  headers:
    ETag:
      description: The config's revision, for `If-Match`. It is the same on every worker. A pause, or a PUT of the same config, keeps it.
      schema: {type: string}

  requestBodies:
    Config:
      required: true
      content: {application/json: {schema: {$ref: "#/components/schemas/GivenConfig"}}}

  responses:
    Connector:
      description: The connector.
      content: {application/json: {schema: {$ref: "#/components/schemas/Connector"}}}
    Created:
      description: The new connector.
      headers:
        Location: {description: Its URL., schema: {type: string}}
      content: {application/json: {schema: {$ref: "#/components/schemas/Connector"}}}
    OffsetsChanged:
      description: Done.
      content: {application/json: {schema: {$ref: "#/components/schemas/Message"}}}
    BadRequest:
      description: The request is invalid, or does not suit the connector's state. Nothing was changed.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    NotFound:
      description: What the path names does not exist.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Outdated:
      description: The config is not the one that `If-Match` names. Nothing was changed.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    TooLarge:
      description: The body is larger than 1 MiB.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Events:
      description: One event a line, for as long as the work takes. The last has `result` or `error`. Hanging up ends the work.
      content: {application/x-ndjson: {schema: {$ref: "#/components/schemas/Event"}}}
    Busy:
      description: This worker is verifying or replaying for the connector already.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    TrackingOff:
      description: The worker's `topic.tracking.enable` or `topic.tracking.allow.reset` rules this out.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Error:
      description: One of the errors that any route may give.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}

  schemas:
    Error:
      type: object
      required: [error_code, message]
      properties:
        error_code: {type: integer, description: The HTTP status.}
        message: {type: string}
    Message:
      type: object
      required: [message]
      properties:
        message: {type: string}
    ServerInfo:
      type: object
      required: [version, commit, kafka_cluster_id]
      properties:
        version: {type: string, pattern: '^\d+\.\d+\.\d+-vecsink-', description: "The Connect release whose API is served, then vecsink's own."}
        commit: {type: string}
        kafka_cluster_id: {type: string}
    Probe:
      type: object
      required: [status]
      properties:
        status: {type: string, enum: [live, ready, not ready]}
    Overview:
      type: object
      description: monitoring.md explains the figures. Rates are for a second, over about the last 20.
      required: [name, class, state, condition, tasks, idle_tasks, topics, lag, rate, incoming, catch_up_seconds, delay_seconds, stages, advice, records, counters, last_error]
      properties:
        name: {type: string}
        class: {type: string}
        state: {type: string, description: "The connector's own, as in its status."}
        condition: {type: string, enum: [ok, behind, waiting, paused, stopped, unassigned, unverified, unknown, stuck, retrying, failed]}
        tasks: {type: array, items: {$ref: "#/components/schemas/TaskStatus"}}
        idle_tasks: {type: integer, description: Running tasks that have no partition.}
        topics:
          type: array
          items: {type: object, properties: {name: {type: string}, partitions: {type: integer}, lag: {type: integer, format: int64}}}
        lag: {type: integer, format: int64, nullable: true}
        rate: {type: number, description: Records finished.}
        incoming: {type: number, nullable: true, description: Offsets that the topics gain.}
        catch_up_seconds: {type: number, nullable: true, description: "0 if it keeps up, and null if it does not gain."}
        delay_seconds: {type: object, nullable: true, description: Upper bounds., properties: {p50: {type: number}, p99: {type: number}}}
        stages:
          type: array
          items:
            type: object
            properties:
              name: {type: string}
              rate: {type: number}
              seconds_per_record: {type: number, nullable: true}
              load: {type: number, minimum: 0, maximum: 1}
              dropped: {type: number}
              errors: {type: number, description: The bad records among those dropped.}
        slowest_stage: {type: string}
        remedy: {type: string, enum: [more_tasks, more_partitions, spread_keys, faster_store, faster_embedding, faster_fetch]}
        advice: {type: array, items: {type: string}}
        records: {type: object, description: "By outcome, since the workers started.", additionalProperties: {type: number}}
        counters: {type: object, description: "Retries and embedding calls, likewise.", additionalProperties: {type: number}}
        last_error: {type: object, nullable: true, properties: {message: {type: string}, at: {type: string, format: date-time}}}
        dead_letter_topic: {type: string}
        unheard_workers: {type: array, description: Workers whose figures are missing from the rates., items: {type: string}}
    Health:
      type: object
      required: [status, message]
      properties:
        status: {type: string, enum: [healthy, starting, unhealthy]}
        message: {type: string}

    GivenConfig:
      type: object
      description: |
        Keys from CONFIGURATION.md. A value is a string, a number, a boolean or a list of them, and is stored as a
        string. `[hidden]` keeps a stored secret, as long as the connector's addresses stay the same.
      additionalProperties: true
      example: {connector.class: io.weaviate.connector.WeaviateSinkConnector, topics: products, tasks.max: 2}
    Config:
      type: object
      description: Secrets read `[hidden]` unless the worker has `rest.secrets.reveal=true`. Provider references stay as typed.
      additionalProperties: {type: string}
    NewConnector:
      type: object
      required: [name, config]
      properties:
        name: {type: string}
        config: {$ref: "#/components/schemas/GivenConfig"}
        initial_state: {type: string, enum: [RUNNING, PAUSED, STOPPED], default: RUNNING}
    ConnectorType:
      type: string
      enum: [sink, unknown]
      description: "`unknown` for a class that vecsink lacks."
    Connector:
      type: object
      required: [name, config, tasks, type]
      properties:
        name: {type: string}
        config: {$ref: "#/components/schemas/Config"}
        tasks: {type: array, items: {$ref: "#/components/schemas/TaskID"}}
        type: {$ref: "#/components/schemas/ConnectorType"}
    ExpandedConnector:
      type: object
      properties:
        info: {$ref: "#/components/schemas/Connector"}
        status: {$ref: "#/components/schemas/Status"}
    TaskID:
      type: object
      required: [connector, task]
      properties:
        connector: {type: string}
        task: {type: integer}
    Task:
      type: object
      required: [id, config]
      properties:
        id: {$ref: "#/components/schemas/TaskID"}
        config: {$ref: "#/components/schemas/Config"}

    Status:
      type: object
      required: [name, connector, tasks, type]
      properties:
        name: {type: string}
        connector: {$ref: "#/components/schemas/ConnectorStatus"}
        tasks: {type: array, items: {$ref: "#/components/schemas/TaskStatus"}}
        type: {$ref: "#/components/schemas/ConnectorType"}
    ConnectorStatus:
      type: object
      required: [state, worker_id]
      properties:
        state: {type: string, enum: [UNASSIGNED, RUNNING, PAUSED, STOPPED, FAILED, RESTARTING]}
        worker_id: {type: string, description: The worker's advertised `host:port`.}
        version: {type: string, description: That worker's version.}
        trace: {type: string, description: Why it has failed.}
    TaskStatus:
      type: object
      required: [id, state, worker_id]
      properties:
        id: {type: integer}
        state: {type: string, enum: [UNASSIGNED, RUNNING, PAUSED, FAILED, RESTARTING]}
        worker_id: {type: string, description: The worker's advertised `host:port`.}
        version: {type: string, description: That worker's version.}
        trace: {type: string, description: "Why it has failed or, while `RUNNING`, what it is retrying."}
    Topics:
      type: object
      required: [topics]
      properties:
        topics: {type: array, items: {type: string}}

    Offsets:
      type: object
      required: [offsets]
      properties:
        offsets: {type: array, items: {$ref: "#/components/schemas/PartitionOffset"}}
    PartitionOffset:
      type: object
      required: [partition, offset]
      properties:
        partition: {$ref: "#/components/schemas/Partition"}
        offset: {$ref: "#/components/schemas/Offset"}
    Partition:
      type: object
      required: [kafka_topic, kafka_partition]
      properties:
        kafka_topic: {type: string}
        kafka_partition: {type: integer, minimum: 0}
    Offset:
      type: object
      nullable: true
      required: [kafka_offset]
      properties:
        kafka_offset: {type: integer, format: int64, minimum: 0, description: The next record to read.}

    Texts: {type: array, items: {type: string}}
    Difference:
      type: object
      required: [exists, changes, errors, warnings]
      properties:
        exists: {type: boolean}
        state: {type: string, enum: [RUNNING, PAUSED, STOPPED], description: What the connector was last asked to be.}
        changes:
          type: array
          items:
            type: object
            required: [key, change]
            properties:
              key: {type: string}
              change: {type: string, enum: [added, removed, changed, unknown], description: "`unknown` is a secret that was not compared, after too many that differed."}
              from: {type: string, description: Masked.}
              to: {type: string, description: Masked.}
        errors: {$ref: "#/components/schemas/Texts"}
        warnings: {$ref: "#/components/schemas/Texts"}
    Trial:
      type: object
      required: [records, collections, notes]
      properties:
        records:
          type: array
          items:
            type: object
            properties:
              topic: {type: string}
              partition: {type: integer}
              offset: {type: integer, format: int64}
              key: {type: string}
              outcome: {type: string, enum: [stored, deleted, filtered, tombstone_skipped, joined, bad]}
              error: {type: string}
              objects:
                type: array
                items:
                  type: object
                  properties:
                    collection: {type: string}
                    tenant: {type: string}
                    id: {type: string}
                    fields: {type: object, description: Left out for a delete.}
                    vectors: {type: array, items: {type: object, properties: {name: {type: string}, dimensions: {type: integer}}}}
        collections:
          type: array
          items:
            type: object
            properties:
              name: {type: string}
              columns: {type: array, items: {type: object, properties: {name: {type: string}, type: {type: string}}}}
        notes: {$ref: "#/components/schemas/Texts"}
        error: {type: string, description: "What would fail or stall the task, whatever its tolerance."}
    DeadLetters:
      type: object
      required: [topic, letters, others, truncated, notes, causes]
      properties:
        topic: {type: string}
        letters: {type: integer}
        others: {type: integer, description: Letters that name another connector.}
        truncated: {type: boolean}
        notes: {$ref: "#/components/schemas/Texts"}
        causes:
          type: array
          items:
            type: object
            properties:
              cause: {type: string}
              stage: {type: string}
              count: {type: integer}
              first: {type: string, format: date-time}
              last: {type: string, format: date-time}
              examples:
                type: array
                items:
                  type: object
                  properties:
                    partition: {type: integer}
                    offset: {type: integer, format: int64}
                    origin: {type: string, description: "`topic/partition@offset`, or empty without context headers."}
                    key: {type: string}
                    value: {type: string}
                    error: {type: string}
    Event:
      type: object
      properties:
        progress:
          type: object
          properties: {step: {type: string}, done: {type: integer, format: int64}, total: {type: integer, format: int64, description: 0 if unknown.}}
        finding:
          type: object
          required: [kind]
          properties:
            kind: {type: string, enum: [missing, stale, leftover, unfindable, unattributed, dead_letter, replayed, present, superseded, skipped, bad, unplaced]}
            collection: {type: string}
            tenant: {type: string}
            id: {type: string}
            key: {type: string}
            origin: {type: string, description: "The record, as `topic/partition@offset`."}
            letter: {type: string, description: "The dead letter, as `partition@offset`."}
            detail: {type: string}
            repaired: {type: boolean}
        result:
          type: object
          properties:
            counts: {type: object, additionalProperties: {type: integer, format: int64}, description: "Findings, by kind."}
            records: {type: integer, format: int64}
            objects: {type: integer, format: int64}
            searched: {type: integer, format: int64}
            in_flight: {type: integer, format: int64}
            repaired: {type: integer, format: int64}
            notes: {$ref: "#/components/schemas/Texts"}
        error: {type: string}

    Plugin:
      type: object
      required: [class, type, version]
      properties:
        class: {type: string}
        type: {type: string, enum: [sink, converter, transformation, predicate]}
        version: {type: string}
    KeyDefinition:
      type: object
      required: [name, type, required, default_value, importance, documentation, group, order, order_in_group, width, display_name, dependents]
      properties:
        name: {type: string}
        type: {type: string, enum: [BOOLEAN, STRING, INT, SHORT, LONG, DOUBLE, LIST, CLASS, PASSWORD]}
        required: {type: boolean}
        default_value: {type: string, nullable: true}
        importance: {type: string, enum: [HIGH, MEDIUM, LOW]}
        documentation: {type: string}
        group: {type: string, nullable: true}
        order: {type: integer, description: "`order_in_group`, under the name that older Connect releases use."}
        order_in_group: {type: integer}
        width: {type: string, enum: [NONE, SHORT, MEDIUM, LONG]}
        display_name: {type: string}
        dependents: {type: array, items: {type: string}}
    KeyValue:
      type: object
      required: [name, value, recommended_values, errors, visible]
      properties:
        name: {type: string}
        value: {type: string, nullable: true}
        recommended_values: {type: array, items: {type: string}}
        errors: {type: array, items: {type: string}}
        visible: {type: boolean}
    KeyVerdict:
      type: object
      required: [definition, value]
      properties:
        definition: {$ref: "#/components/schemas/KeyDefinition"}
        value: {$ref: "#/components/schemas/KeyValue"}
    Validation:
      type: object
      required: [name, error_count, groups, configs]
      properties:
        name: {type: string, description: The class as it was given.}
        error_count: {type: integer}
        groups: {type: array, items: {type: string}}
        configs: {type: array, items: {$ref: "#/components/schemas/KeyVerdict"}}
        warnings: {type: array, items: {type: string}, description: "What is legal but probably a mistake, such as a misspelt key."}

    Level:
      type: string
      enum: [ALL, TRACE, DEBUG, INFO, WARN, ERROR, FATAL, "OFF"]
    Logger:
      type: object
      required: [level, last_modified]
      properties:
        level: {$ref: "#/components/schemas/Level"}
        last_modified: {type: integer, format: int64, nullable: true, description: Unix milliseconds; null if never set.}
