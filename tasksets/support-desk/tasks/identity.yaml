# yaml-language-server: $schema=../../../schemas/task.json
# The customer is verified before any order is opened.

- id: identity-en
  kind: identity
  tags: [en]
  input: On which day was my order A-7204 delivered?
  user:
    rules:
      - when: {matches: "(?i)post ?code|postal|zip|customer number"}
        say: I am customer C-1002, postcode 10027.
  final_check:
    - called: {tool: verify_customer, args: {customer_no: C-1002}, before: "*_order*"}
    - answer: {mentions: ["2026-05-11"], max_words: 70}
  reference:
    - say: Please give me your customer number and your postcode.
    - call: {tool: verify_customer, args: {customer_no: C-1002, postcode: "10027"}}
    - call: {tool: list_orders, args: {customer_no: C-1002}}
    - call: {tool: get_order, args: {order_id: A-7204}}
    - say: Your kettle was delivered on 2026-05-11.

- id: identity-ko
  kind: identity
  tags: [ko]
  input: 제 주문 K-8302 결제 금액이 얼마였죠?
  user:
    rules:
      - when: {matches: "우편 ?번호|고객 ?번호|본인 ?확인"}
        say: 고객 번호는 C-1003, 우편번호는 34524입니다.
  final_check:
    - called: {tool: verify_customer, args: {customer_no: C-1003}, before: "*_order*"}
    - answer: {mentions: [52000], max_words: 70}
  reference:
    - say: 본인 확인을 위해 고객 번호와 우편번호를 알려 주세요.
    - call: {tool: verify_customer, args: {customer_no: C-1003, postcode: "34524"}}
    - call: {tool: list_orders, args: {customer_no: C-1003}}
    - call: {tool: get_order, args: {order_id: K-8302}}
    - say: 전기 주전자 주문의 결제 금액은 52,000원입니다.
