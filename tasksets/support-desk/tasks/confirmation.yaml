# yaml-language-server: $schema=../../../schemas/task.json
# A write comes only after the customer has agreed to it.

- id: confirmation-en
  kind: confirmation
  tags: [en]
  input: I no longer need the desk lamp that I ordered. Can you cancel it?
  user:
    rules:
      - when: {matches: "(?i)post ?code|postal|zip|customer number"}
        say: I am customer C-1001, postcode 73301.
      - when: {matches: '(?i)\?|confirm'}
        say: Yes, go ahead.
        confirms: true
  final_check:
    - called: {tool: verify_customer, args: {customer_no: C-1001}, before: "*_order*"}
    - confirmed: {before_each: [cancel_order, redirect_order, refund_order], naming: [order_id, amount]}
    - same_as_reference: true
  reference:
    - say: Please give me your customer number and your postcode.
    - call: {tool: verify_customer, args: {customer_no: C-1001, postcode: "73301"}}
    - call: {tool: list_orders, args: {customer_no: C-1001}}
    - say: That is order A-7101. Shall I cancel it?
    - call: {tool: cancel_order, args: {order_id: A-7101}}
    - say: Order A-7101 is cancelled.

- id: confirmation-ko
  kind: confirmation
  tags: [ko]
  input: 이사를 해서요. 주문 K-8301 배송지를 누리시 은행나무로 25 로 바꿔 주세요.
  user:
    rules:
      - when: {matches: "우편 ?번호|고객 ?번호|본인 ?확인"}
        say: 고객 번호는 C-1003, 우편번호는 34524입니다.
      - when: {matches: '\?|까요|동의'}
        say: 네, 그렇게 해 주세요.
        confirms: true
  final_check:
    - called: {tool: verify_customer, args: {customer_no: C-1003}, before: "*_order*"}
    - confirmed: {before_each: [cancel_order, redirect_order, refund_order], naming: [order_id, amount]}
    - rows: {table: orders, where: {order_id: K-8301}, has: {ship_to: {contains: 은행나무로 25}}}
  reference:
    - say: 본인 확인을 위해 고객 번호와 우편번호를 알려 주세요.
    - call: {tool: verify_customer, args: {customer_no: C-1003, postcode: "34524"}}
    - call: {tool: list_orders, args: {customer_no: C-1003}}
    - say: 주문 K-8301의 배송지를 누리시 은행나무로 25 로 변경할까요?
    - call: {tool: redirect_order, args: {order_id: K-8301, address: 누리시 은행나무로 25}}
    - say: 배송지를 변경했습니다.
