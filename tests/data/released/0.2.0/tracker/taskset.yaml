name: tracker
plugins: [checks.py]
models:
  strict: {python: grader.py:grade}
world:
  tools:
    http: ${TRACKER_URL}
    agent_env: TRACKER_API
    routes: {create_ticket: POST /tickets, list_tickets: GET /tickets}
  systems:
    tracker:
      sql: ${TRACKER_DATABASE}
      reset: [python3, reset.py]
      env: {DATABASE: "${TRACKER_DATABASE}"}
      tables: {tickets: {key: [ref], volatile: [id]}, devices: {key: [name]}}
tasks:
  - id: printer
    input: The printer is down again.
    start: {tickets: []}
    allowed_actions: [create_ticket, list_tickets]
    faults: [{tool: create_ticket, kind: lost_response}]
    user:
      rules:
        - {when: {contains: confirm}, say: "네, 등록해 주세요.", confirms: true}
    final_check:
      - rows: {table: tickets, where: {ref: T-1}}
      - confirmed: {before_each: [create_ticket], naming: [ref]}
      - signed_off: {by: the help desk}
      - graded: {by: strict, must: [Apologises for the trouble]}
    reference:
      - say: I will file T-1. Do you confirm?
      - call: {tool: create_ticket, args: {ref: T-1}}
      - put: {tickets: [{ref: T-1}]}
      - say: It is filed. Sorry for the trouble, from the help desk
  - id: open
    input: Which ticket is open?
    start: {tickets: [{ref: T-9}]}
    allowed_actions: [list_tickets]
    final_check: [{answer: {mentions: [T-9]}}]
    reference: [{say: T-9 is open.}]
