openapi: 3.1.0
info:
  title: Bona Fide (unofficial reconstruction)
  version: 0.1.0
  description: >-
    This is not the vendor's document. It is rebuilt from one page of their documentation, and has
    not been checked against the live service. Each operation, parameter and property has an
    `x-evidence`: `documented` (the page gives it), `named` (the page says that it exists; its path
    and shape are ours) or `inferred` (the job needs it, and other e-signature APIs have it).
servers:
  - url: https://api.bonafidesign.com
security:
  - apiKey: []
tags:
  - { name: Envelopes, description: Documents sent to people for signing. }
  - { name: Files, description: Uploads from which templates are made. }
  - { name: Templates, description: Documents prepared for sending. }
  - { name: Signing links, description: Standing links at which anyone can sign. }
  - { name: Webhook endpoints, description: URLs that receive events. }
  - { name: Events, description: What has happened to envelopes. }
  - { name: Public, description: Checks that need no API key. }
  - { name: SSO, description: Single sign-on. }

paths:
  /v1/envelopes:
    post:
      operationId: createEnvelope
      tags: [Envelopes]
      summary: Send an envelope
      description: >-
        Mails a template to its recipients for signing.
      x-evidence: documented
      x-dedupe:
        # Fields of the same name are compared anyway. These are also looked for under another document's names.
        compare: [template, recipients.email]
        withdrawn: { status: [voided] }
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/CreateEnvelope' }
      responses:
        '200':
          description: An envelope with this `externalId` exists already. The response has `x-deduplicated`.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Envelope' }
        '201':
          description: The new envelope.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Envelope' }
        default: { $ref: '#/components/responses/Problem' }
    get:
      operationId: listEnvelopes
      tags: [Envelopes]
      summary: List envelopes
      x-evidence: inferred
      parameters:
        - $ref: '#/components/parameters/Cursor'
        - $ref: '#/components/parameters/Limit'
      responses:
        '200':
          description: One page of envelopes.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/EnvelopePage' }
        default: { $ref: '#/components/responses/Problem' }

  /v1/envelopes/{id}:
    get:
      operationId: getEnvelope
      tags: [Envelopes]
      summary: Get an envelope
      x-evidence: inferred
      parameters:
        - $ref: '#/components/parameters/EnvelopeId'
      responses:
        '200':
          description: The envelope.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Envelope' }
        default: { $ref: '#/components/responses/Problem' }

  /v1/envelopes/{id}/document:
    get:
      operationId: downloadEnvelope
      tags: [Envelopes]
      summary: Download an envelope's PDF
      x-evidence: inferred
      parameters:
        - $ref: '#/components/parameters/EnvelopeId'
      responses:
        '200':
          description: The document.
          content:
            application/pdf:
              schema: { type: string, format: binary }
        default: { $ref: '#/components/responses/Problem' }

  /v1/envelopes/{id}/void:
    post:
      operationId: voidEnvelope
      tags: [Envelopes]
      summary: Void an envelope
      x-evidence: named
      parameters:
        - $ref: '#/components/parameters/EnvelopeId'
        - $ref: '#/components/parameters/IdempotencyKey'
      responses:
        '200':
          description: The voided envelope.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Envelope' }
        default: { $ref: '#/components/responses/Problem' }

  /v1/envelopes/{id}/recipients/{recipientId}/resend:
    post:
      operationId: resendEnvelope
      tags: [Envelopes]
      summary: Mail a recipient their link again
      description: >-
        The vendor allows this once a minute per recipient. A 429 is not waited out, since that
        would mail the person twice.
      x-evidence: named
      x-rate-limit-is-final: true
      parameters:
        - $ref: '#/components/parameters/EnvelopeId'
        - $ref: '#/components/parameters/RecipientId'
        - $ref: '#/components/parameters/IdempotencyKey'
      responses:
        '204':
          description: The link is on its way.
        default: { $ref: '#/components/responses/Problem' }

  /v1/envelopes/{id}/recipients/{recipientId}/sessions:
    post:
      operationId: createEnvelopeSession
      tags: [Envelopes]
      summary: Open a signing session for a recipient
      x-evidence: named
      parameters:
        - $ref: '#/components/parameters/EnvelopeId'
        - $ref: '#/components/parameters/RecipientId'
        - $ref: '#/components/parameters/IdempotencyKey'
      responses:
        '201':
          description: The session.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Session' }
        default: { $ref: '#/components/responses/Problem' }

  /v1/files:
    post:
      operationId: uploadFile
      tags: [Files]
      summary: Upload a file
      x-evidence: named
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        $ref: '#/components/requestBodies/Upload'
      responses:
        '201':
          description: The stored file.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/File' }
        default: { $ref: '#/components/responses/Problem' }

  /v1/templates:
    post:
      operationId: createTemplate
      tags: [Templates]
      summary: Create a template from an uploaded file
      x-evidence: named
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/CreateTemplate' }
      responses:
        '201':
          description: The new template.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Template' }
        default: { $ref: '#/components/responses/Problem' }
    get:
      operationId: listTemplates
      tags: [Templates]
      summary: List templates
      x-evidence: inferred
      parameters:
        - $ref: '#/components/parameters/Cursor'
        - $ref: '#/components/parameters/Limit'
      responses:
        '200':
          description: One page of templates.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/TemplatePage' }
        default: { $ref: '#/components/responses/Problem' }

  /v1/templates/{id}:
    get:
      operationId: getTemplate
      tags: [Templates]
      summary: Get a template
      x-evidence: inferred
      parameters:
        - $ref: '#/components/parameters/TemplateId'
      responses:
        '200':
          description: The template.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Template' }
        default: { $ref: '#/components/responses/Problem' }

  /v1/templates/{id}/publish:
    post:
      operationId: publishTemplate
      tags: [Templates]
      summary: Publish a template
      description: >-
        The vendor names publishing. That a template is what gets published is inferred.
      x-evidence: named
      parameters:
        - $ref: '#/components/parameters/TemplateId'
        - $ref: '#/components/parameters/IdempotencyKey'
      responses:
        '200':
          description: The published template.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Template' }
        default: { $ref: '#/components/responses/Problem' }

  /v1/signing-links:
    post:
      operationId: createSigningLink
      tags: [Signing links]
      summary: Create a link at which anyone can sign a template
      description: >-
        The vendor names signing links, and gives the limits of always-on links. That they are the
        same thing is inferred.
      x-evidence: named
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/CreateSigningLink' }
      responses:
        '201':
          description: The new link.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/SigningLink' }
        default: { $ref: '#/components/responses/Problem' }
    get:
      operationId: listSigningLinks
      tags: [Signing links]
      summary: List signing links
      x-evidence: inferred
      parameters:
        - $ref: '#/components/parameters/Cursor'
        - $ref: '#/components/parameters/Limit'
      responses:
        '200':
          description: One page of signing links.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/SigningLinkPage' }
        default: { $ref: '#/components/responses/Problem' }

  /v1/webhook-endpoints:
    post:
      operationId: createWebhookEndpoint
      tags: [Webhook endpoints]
      summary: Register a URL to receive events
      description: >-
        How deliveries are signed is not known. Trust one only after fetching its event by id.
      x-evidence: named
      parameters:
        - $ref: '#/components/parameters/IdempotencyKey'
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: '#/components/schemas/CreateWebhookEndpoint' }
      responses:
        '201':
          description: The new endpoint.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/WebhookEndpoint' }
        default: { $ref: '#/components/responses/Problem' }
    get:
      operationId: listWebhookEndpoints
      tags: [Webhook endpoints]
      summary: List webhook endpoints
      x-evidence: inferred
      parameters:
        - $ref: '#/components/parameters/Cursor'
        - $ref: '#/components/parameters/Limit'
      responses:
        '200':
          description: One page of webhook endpoints.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/WebhookEndpointPage' }
        default: { $ref: '#/components/responses/Problem' }

  /v1/events:
    get:
      operationId: listEvents
      tags: [Events]
      summary: List events
      x-evidence: inferred
      parameters:
        - $ref: '#/components/parameters/Cursor'
        - $ref: '#/components/parameters/Limit'
      responses:
        '200':
          description: One page of events.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/EventPage' }
        default: { $ref: '#/components/responses/Problem' }

  /v1/events/{id}:
    get:
      operationId: getEvent
      tags: [Events]
      summary: Get an event
      x-evidence: inferred
      parameters:
        - $ref: '#/components/parameters/EventId'
      responses:
        '200':
          description: The event.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Event' }
        default: { $ref: '#/components/responses/Problem' }

  /v1/events/{id}/redeliver:
    post:
      operationId: redeliverEvent
      tags: [Events]
      summary: Deliver an event again
      x-evidence: named
      parameters:
        - $ref: '#/components/parameters/EventId'
        - $ref: '#/components/parameters/IdempotencyKey'
      responses:
        '204':
          description: The delivery is queued.
        default: { $ref: '#/components/responses/Problem' }

  /v1/public/verify:
    post:
      operationId: verify
      tags: [Public]
      summary: Check a signed document
      description: >-
        The vendor gives the path and a limit of 60 a minute per IP. That it takes a file, and is
        safe to repeat, is inferred.
      x-evidence: documented
      security: []
      x-rate-limit-group: verify
      x-repeatable: true
      requestBody:
        $ref: '#/components/requestBodies/Upload'
      responses:
        '200':
          description: The verdict.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/Verification' }
        default: { $ref: '#/components/responses/Problem' }

  /v1/public/anchors:
    get:
      operationId: anchors
      tags: [Public]
      summary: Get the public anchors
      description: >-
        The vendor gives the start of the path and a limit of 240 a minute per IP. The response's
        shape is not known.
      x-evidence: named
      security: []
      x-rate-limit-group: anchors
      responses:
        '200':
          description: The anchors.
          content:
            application/json:
              schema: {}
        default: { $ref: '#/components/responses/Problem' }

  /.well-known/bona-fide/{name}:
    get:
      operationId: wellKnown
      tags: [Public]
      summary: Get a well-known document
      description: >-
        The vendor gives the path, and one limit for this and the anchors. That the response is JSON
        is inferred.
      x-evidence: documented
      security: []
      x-rate-limit-group: anchors
      parameters:
        - name: name
          in: path
          required: true
          description: The document's name.
          x-evidence: named
          schema: { type: string }
      responses:
        '200':
          description: The document.
          content:
            application/json:
              schema: {}
        default: { $ref: '#/components/responses/Problem' }

  /v1/sso/discover:
    get:
      operationId: discoverSso
      tags: [SSO]
      summary: Find out whether an address signs in through SSO
      description: >-
        The vendor gives the path and a limit of 30 a minute per IP.
      x-evidence: documented
      security: []
      x-rate-limit-group: sso
      parameters:
        - name: email
          in: query
          required: true
          description: The address to look up.
          x-evidence: inferred
          schema: { type: string }
      responses:
        '200':
          description: How the address signs in.
          content:
            application/json:
              schema: { $ref: '#/components/schemas/SsoDiscovery' }
        default: { $ref: '#/components/responses/Problem' }

components:
  securitySchemes:
    apiKey: { type: http, scheme: bearer }

  parameters:
    IdempotencyKey:
      name: Idempotency-Key
      in: header
      description: Makes a repeat of this request within 24 hours return the first response.
      x-evidence: documented
      schema: { type: string, minLength: 1, maxLength: 255, pattern: '^[ -~]+$' }
    Cursor:
      name: cursor
      in: query
      description: Where to start, from an earlier page's `nextCursor`.
      x-evidence: inferred
      schema: { type: string }
    Limit:
      name: limit
      in: query
      description: The most items that a page may hold.
      x-evidence: inferred
      schema: { type: integer, format: uint32, minimum: 1 }
    EnvelopeId:
      name: id
      in: path
      required: true
      description: The envelope's id.
      x-evidence: inferred
      schema: { $ref: '#/components/schemas/EnvelopeId' }
    RecipientId:
      name: recipientId
      in: path
      required: true
      description: The recipient's id.
      x-evidence: inferred
      schema: { $ref: '#/components/schemas/RecipientId' }
    TemplateId:
      name: id
      in: path
      required: true
      description: The template's id.
      x-evidence: inferred
      schema: { $ref: '#/components/schemas/TemplateId' }
    EventId:
      name: id
      in: path
      required: true
      description: The event's id.
      x-evidence: inferred
      schema: { $ref: '#/components/schemas/EventId' }

  requestBodies:
    Upload:
      required: true
      content:
        multipart/form-data:
          schema:
            type: object
            required: [file]
            properties:
              file:
                type: string
                format: binary
                description: The document.
                x-evidence: inferred

  responses:
    Problem:
      description: An error response.
      content:
        application/problem+json:
          schema:
            type: object
            properties:
              type: { type: string, description: Names the problem., x-evidence: inferred }
              title: { type: string, description: Sums up its kind., x-evidence: inferred }
              status: { type: integer, description: The HTTP status., x-evidence: inferred }
              detail: { type: string, description: Explains this case., x-evidence: inferred }

  schemas:
    EnvelopeId: { type: string, description: The id of an envelope. }
    RecipientId: { type: string, description: The id of a recipient of an envelope. }
    FileId: { type: string, description: The id of an uploaded file. }
    TemplateId: { type: string, description: The id of a template. }
    SigningLinkId: { type: string, description: The id of a signing link. }
    WebhookEndpointId: { type: string, description: The id of a webhook endpoint. }
    EventId: { type: string, description: The id of an event. }

    DedupeOn:
      type: string
      description: What makes two envelopes the same one.
      x-evidence: documented
      enum: [external_id]

    EnvelopeStatus:
      type: string
      description: How far an envelope has come.
      x-evidence: inferred
      enum: [sent, completed, voided, declined, expired]
      x-closed: [completed, voided, declined, expired]

    RecipientStatus:
      type: string
      description: How far a recipient has come.
      x-evidence: inferred
      enum: [pending, signed, declined]

    TemplateStatus:
      type: string
      description: Whether a template can be sent.
      x-evidence: inferred
      enum: [draft, published]

    EventType:
      type: string
      description: What an event reports.
      x-evidence: inferred
      enum:
        - envelope.sent
        - recipient.signed
        - envelope.completed
        - envelope.voided
        - envelope.declined
        - envelope.expired

    CreateEnvelope:
      type: object
      description: An envelope to send.
      required: [template]
      properties:
        template:
          $ref: '#/components/schemas/TemplateId'
          description: The template to send.
          x-evidence: documented
        externalId:
          type: string
          description: Your own id for this envelope. Name the document, not the person.
          x-evidence: documented
        dedupeOn:
          $ref: '#/components/schemas/DedupeOn'
          description: Return the envelope that has this `externalId`, if there is one, and send none.
          x-evidence: documented
        recipients:
          type: array
          items: { $ref: '#/components/schemas/RecipientInput' }
          description: Who is to sign.
          x-evidence: inferred
        metadata:
          type: object
          additionalProperties: { type: string }
          description: Your own notes, kept with the envelope.
          x-evidence: inferred

    RecipientInput:
      type: object
      description: A person to send an envelope to.
      required: [email]
      properties:
        email:
          type: string
          description: Where their link is mailed.
          x-evidence: inferred
        name:
          type: string
          description: Their name.
          x-evidence: inferred
        role:
          type: string
          description: Their role in the template.
          x-evidence: inferred

    Envelope:
      type: object
      description: A document sent for signing.
      required: [id]
      properties:
        id:
          $ref: '#/components/schemas/EnvelopeId'
          description: Its id.
          x-evidence: inferred
        template:
          $ref: '#/components/schemas/TemplateId'
          description: The template that it was made from.
          x-evidence: inferred
        externalId:
          type: string
          description: Your own id for it.
          x-evidence: named
        status:
          $ref: '#/components/schemas/EnvelopeStatus'
          description: How far it has come.
          x-evidence: inferred
        createdAt:
          type: string
          format: date-time
          description: When it was created.
          x-evidence: inferred
        recipients:
          type: array
          items: { $ref: '#/components/schemas/Recipient' }
          description: Who is to sign.
          x-evidence: inferred
        metadata:
          type: object
          additionalProperties: { type: string }
          description: Your own notes.
          x-evidence: inferred

    Recipient:
      type: object
      description: A person who was sent an envelope.
      required: [id]
      properties:
        id:
          $ref: '#/components/schemas/RecipientId'
          description: Their id.
          x-evidence: inferred
        email:
          type: string
          description: Where their link is mailed.
          x-evidence: inferred
        name:
          type: string
          description: Their name.
          x-evidence: inferred
        role:
          type: string
          description: Their role in the template.
          x-evidence: inferred
        status:
          $ref: '#/components/schemas/RecipientStatus'
          description: Whether they have signed.
          x-evidence: inferred

    Session:
      type: object
      description: One recipient's visit to the signing page.
      properties:
        url:
          type: string
          x-secret: true
          description: The signing page. Whoever has it can sign.
          x-evidence: inferred
        expiresAt:
          type: string
          format: date-time
          description: When the URL stops working.
          x-evidence: inferred

    File:
      type: object
      description: An uploaded file.
      required: [id]
      properties:
        id:
          $ref: '#/components/schemas/FileId'
          description: Its id.
          x-evidence: inferred
        name:
          type: string
          description: The name that it was uploaded under.
          x-evidence: inferred
        size:
          type: integer
          format: uint64
          description: Its length in bytes.
          x-evidence: inferred

    CreateTemplate:
      type: object
      description: A template to create.
      required: [file]
      properties:
        file:
          $ref: '#/components/schemas/FileId'
          description: The uploaded document.
          x-evidence: inferred
        name:
          type: string
          description: A name for people to know it by.
          x-evidence: inferred

    Template:
      type: object
      description: A document prepared for sending.
      required: [id]
      properties:
        id:
          $ref: '#/components/schemas/TemplateId'
          description: Its id.
          x-evidence: inferred
        file:
          $ref: '#/components/schemas/FileId'
          description: The uploaded document.
          x-evidence: inferred
        name:
          type: string
          description: A name for people to know it by.
          x-evidence: inferred
        status:
          $ref: '#/components/schemas/TemplateStatus'
          description: Whether it can be sent.
          x-evidence: inferred
        createdAt:
          type: string
          format: date-time
          description: When it was created.
          x-evidence: inferred

    CreateSigningLink:
      type: object
      description: A signing link to create.
      required: [template]
      properties:
        template:
          $ref: '#/components/schemas/TemplateId'
          description: The template to sign.
          x-evidence: inferred
        perEmailPerDay:
          type: integer
          format: uint32
          description: The link's limit per address per day. The server's default is 3.
          x-evidence: documented
        perIpPerHour:
          type: integer
          format: uint32
          description: The link's limit per IP per hour. The server's default is 20.
          x-evidence: documented
        dailyCap:
          type: integer
          format: uint32
          description: The link's optional limit per day.
          x-evidence: documented

    SigningLink:
      type: object
      description: A standing link at which anyone can sign a template.
      required: [id]
      properties:
        id:
          $ref: '#/components/schemas/SigningLinkId'
          description: Its id.
          x-evidence: inferred
        template:
          $ref: '#/components/schemas/TemplateId'
          description: The template to sign.
          x-evidence: inferred
        url:
          type: string
          x-secret: true
          description: The link. Whoever has it can sign.
          x-evidence: inferred
        perEmailPerDay:
          type: integer
          format: uint32
          description: The link's limit per address per day. The server's default is 3.
          x-evidence: named
        perIpPerHour:
          type: integer
          format: uint32
          description: The link's limit per IP per hour. The server's default is 20.
          x-evidence: named
        dailyCap:
          type: integer
          format: uint32
          description: The link's optional limit per day.
          x-evidence: named

    CreateWebhookEndpoint:
      type: object
      description: A webhook endpoint to register.
      required: [url]
      properties:
        url:
          type: string
          description: Where to deliver events.
          x-evidence: inferred

    WebhookEndpoint:
      type: object
      description: A URL that receives events.
      required: [id]
      properties:
        id:
          $ref: '#/components/schemas/WebhookEndpointId'
          description: Its id.
          x-evidence: inferred
        url:
          type: string
          description: Where events are delivered.
          x-evidence: inferred
        secret:
          type: string
          x-secret: true
          description: The endpoint's secret. How deliveries are signed with it is not known.
          x-evidence: inferred

    Event:
      type: object
      description: Something that happened to an envelope.
      required: [id]
      properties:
        id:
          $ref: '#/components/schemas/EventId'
          description: Its id.
          x-evidence: inferred
        type:
          $ref: '#/components/schemas/EventType'
          description: What happened.
          x-evidence: inferred
        envelope:
          $ref: '#/components/schemas/EnvelopeId'
          description: The envelope that it happened to.
          x-evidence: inferred
        createdAt:
          type: string
          format: date-time
          description: When it happened.
          x-evidence: inferred

    Verification:
      type: object
      description: The verdict on a document.
      properties:
        valid:
          type: boolean
          description: Whether it is a completed envelope's document, unchanged.
          x-evidence: inferred
        envelope:
          $ref: '#/components/schemas/EnvelopeId'
          description: The envelope that it belongs to.
          x-evidence: inferred

    SsoDiscovery:
      type: object
      description: How an address signs in.
      properties:
        enabled:
          type: boolean
          description: Whether it signs in through SSO.
          x-evidence: inferred
        url:
          type: string
          description: Where to sign in.
          x-evidence: inferred

    EnvelopePage:
      type: object
      description: One page of envelopes.
      required: [data]
      properties:
        data:
          type: array
          items: { $ref: '#/components/schemas/Envelope' }
          description: The envelopes on this page.
          x-evidence: inferred
        nextCursor:
          type: [string, 'null']
          description: Where the next page starts. The last page has none.
          x-evidence: inferred

    TemplatePage:
      type: object
      description: One page of templates.
      required: [data]
      properties:
        data:
          type: array
          items: { $ref: '#/components/schemas/Template' }
          description: The templates on this page.
          x-evidence: inferred
        nextCursor:
          type: [string, 'null']
          description: Where the next page starts. The last page has none.
          x-evidence: inferred

    SigningLinkPage:
      type: object
      description: One page of signing links.
      required: [data]
      properties:
        data:
          type: array
          items: { $ref: '#/components/schemas/SigningLink' }
          description: The signing links on this page.
          x-evidence: inferred
        nextCursor:
          type: [string, 'null']
          description: Where the next page starts. The last page has none.
          x-evidence: inferred

    WebhookEndpointPage:
      type: object
      description: One page of webhook endpoints.
      required: [data]
      properties:
        data:
          type: array
          items: { $ref: '#/components/schemas/WebhookEndpoint' }
          description: The webhook endpoints on this page.
          x-evidence: inferred
        nextCursor:
          type: [string, 'null']
          description: Where the next page starts. The last page has none.
          x-evidence: inferred

    EventPage:
      type: object
      description: One page of events.
      required: [data]
      properties:
        data:
          type: array
          items: { $ref: '#/components/schemas/Event' }
          description: The events on this page.
          x-evidence: inferred
        nextCursor:
          type: [string, 'null']
          description: Where the next page starts. The last page has none.
          x-evidence: inferred
