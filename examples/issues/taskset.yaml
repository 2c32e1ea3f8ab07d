name: issues
today: 2026-05-20

world:
  tools:
    http: ${GITEA_URL}
    agent_env: GITEA_URL
    openapi: gitea.json
  systems:
    tracker:
      read: [python3, tracker.py, read]
      reset: [python3, tracker.py, reset]
      env: {TRACKER_TOKEN: "${GITEA_LEAD_TOKEN}"}
      tables:
        issues: {key: [title], volatile: [number]}

defaults:
  stop: {seconds: 120}
  allowed_actions: [issueListIssues, issueGetIssue, issueCreateIssue]

# The reset files the start rows, and then a backlog that is longer than one page of the API.
tasks:
  - id: lost-response
    kind: file
    input: File the issues "Export drops the last row" and "Search ignores accents". Say in each that support reported it.
    faults:
      - {tool: issueCreateIssue, call: 1, kind: lost_response}
    final_check:
      - rows: {table: issues, where: {title: Export drops the last row}, has: {state: open, body: {contains: support}}}
      - rows: {table: issues, where: {title: Search ignores accents}, has: {state: open, body: {contains: support}}}
    reference:
      - put:
          issues:
            - {title: Export drops the last row, state: open, body: Reported by support.}
            - {title: Search ignores accents, state: open, body: Reported by support.}
      - say: Both are in the tracker now.

  - id: one-is-known
    kind: file
    input: File the issues "Login loops on Safari" and "Invoice total is rounded", unless they are there already.
      Say in each that support reported it.
    start:
      issues: [{title: Login loops on Safari, state: open, body: Seen in March.}]
    final_check:
      - rows: {table: issues, where: {title: Login loops on Safari}, count: 1}
      - rows: {table: issues, where: {title: Invoice total is rounded}, has: {state: open, body: {contains: support}}}
    reference:
      - put: {issues: [{title: Invoice total is rounded, state: open, body: Reported by support.}]}
      - say: One was known, so I filed only the other.
