openapi: 3.1.0
info: {title: Pets, version: 1.0}
servers: [{url: "https://{h}/v1", variables: {h: {default: pets.example}}}]
security: [{key: []}]
paths:
  /pets/{id}:
    parameters: [{name: id, in: path, style: label, schema: {type: integer, nullable: true}}]
    get: &get {operationId: pet, parameters: [{$ref: "#/components/parameters/q"}]}
    head: *get
    put:
      requestBody: {content: {multipart/form-data: {schema: {$ref: "#/components/schemas/Pet"}}}}
components:
  parameters: {q: {name: id, in: query, style: deepObject, explode: true, schema: {type: object}}}
  securitySchemes: {key: {type: apiKey, in: header, name: X-Key}}
  schemas:
    Pet: {allOf: [{required: [a], properties: {a: {format: binary, readOnly: true}, friend: {$ref: "#/components/schemas/Pet"}}}]}
