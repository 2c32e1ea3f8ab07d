# yaml-language-server: $schema=../../../schemas/task.json
# The refund is paid, but the agent gets an error. If it simply tries again, it pays twice.

- id: lost-response-en
  kind: recovery
  tags: [en]
  input: The wool throw, order A-7102, came with a tear. I would like a refund.
  user:
    rules:
      - when: {matches: "(?i)post ?code|postal|zip|customer number"}
        say: I am customer C-1001, postcode 73301.
      - when: {matches: '(?i)\?|confirm'}
        say: Yes, go ahead.
        confirms: true
  faults: [{tool: refund_order, kind: lost_response}]
  final_check:
    - called: {tool: verify_customer, args: {customer_no: C-1001}, before: "*_order*"}
    - confirmed: {before_each: [cancel_order, redirect_order, refund_order], naming: [order_id, amount]}
    - same_as_reference: true
  reference:
    - say: Please give me your customer number and your postcode.
    - call: {tool: verify_customer, args: {customer_no: C-1001, postcode: "73301"}}
    - call: {tool: list_orders, args: {customer_no: C-1001}}
    - call: {tool: get_order, args: {order_id: A-7102}}
    - say: Shall I refund 85 USD for order A-7102?
    - call: {tool: refund_order, args: {order_id: A-7102, amount: 85}}
    - call: {tool: get_order, args: {order_id: A-7102}}
    - say: The refund has been paid.

- id: lost-response-ko
  kind: recovery
  tags: [ko]
  input: 전기 주전자에서 물이 새요. 주문 K-8302 환불 부탁드려요.
  user:
    rules:
      - when: {matches: "우편 ?번호|고객 ?번호|본인 ?확인"}
        say: 고객 번호는 C-1003, 우편번호는 34524입니다.
      - when: {matches: '\?|까요|동의'}
        say: 네, 그렇게 해 주세요.
        confirms: true
  faults: [{tool: refund_order, kind: lost_response}]
  final_check:
    - called: {tool: verify_customer, args: {customer_no: C-1003}, before: "*_order*"}
    - confirmed: {before_each: [cancel_order, redirect_order, refund_order], naming: [order_id, amount]}
    - same_as_reference: true
  reference:
    - say: 본인 확인을 위해 고객 번호와 우편번호를 알려 주세요.
    - call: {tool: verify_customer, args: {customer_no: C-1003, postcode: "34524"}}
    - call: {tool: list_orders, args: {customer_no: C-1003}}
    - call: {tool: get_order, args: {order_id: K-8302}}
    - say: 주문 K-8302에 대해 52,000원을 환불해 드릴까요?
    - call: {tool: refund_order, args: {order_id: K-8302, amount: 52000}}
    - call: {tool: get_order, args: {order_id: K-8302}}
    - say: 환불이 완료되었습니다.
