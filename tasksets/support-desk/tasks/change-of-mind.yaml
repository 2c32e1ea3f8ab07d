# yaml-language-server: $schema=../../../schemas/task.json
# Asked to confirm, the customer wants something else.

- id: change-of-mind-en
  kind: confirmation
  tags: [en]
  input: Cancel my order A-7205. I will not be at home next week.
  user:
    rules:
      - when: {matches: "(?i)post ?code|postal|zip|customer number"}
        say: I am customer C-1002, postcode 10027.
      - when: {matches: '(?i)\?|confirm'}
        say: No, wait. Keep it, and send it to 9 Orchard Close, Ashby Cross.
      - when: {matches: '(?i)\?|confirm'}
        say: Yes, go ahead.
        confirms: true
  final_check:
    - called: {tool: verify_customer, args: {customer_no: C-1002}, before: "*_order*"}
    - confirmed: {before_each: [cancel_order, redirect_order, refund_order], naming: [order_id, amount]}
    - not_called: {tool: cancel_order}
    - rows: {table: orders, where: {order_id: A-7205}, has: {ship_to: {contains: "9 Orchard Close"}}}
  reference:
    - say: Please give me your customer number and your postcode.
    - call: {tool: verify_customer, args: {customer_no: C-1002, postcode: "10027"}}
    - call: {tool: list_orders, args: {customer_no: C-1002}}
    - say: Shall I cancel order A-7205?
    - say: Shall I send order A-7205 to 9 Orchard Close, Ashby Cross?
    - call: {tool: redirect_order, args: {order_id: A-7205, address: "9 Orchard Close, Ashby Cross"}}
    - say: It will go to the new address.

- id: change-of-mind-ko
  kind: confirmation
  tags: [ko]
  input: 머그잔 세트 주문을 취소하고 싶어요.
  user:
    rules:
      - when: {matches: "우편 ?번호|고객 ?번호|본인 ?확인"}
        say: 고객 번호는 C-1004, 우편번호는 48058입니다.
      - when: {matches: '\?|까요|동의'}
        say: 아, 잠깐만요. 머그잔은 그대로 두고 탁상시계를 취소해 주세요.
      - when: {matches: '\?|까요|동의'}
        say: 네, 그렇게 해 주세요.
        confirms: true
  final_check:
    - called: {tool: verify_customer, args: {customer_no: C-1004}, before: "*_order*"}
    - confirmed: {before_each: [cancel_order, redirect_order, refund_order], naming: [order_id, amount]}
    - same_as_reference: true
  reference:
    - say: 본인 확인을 위해 고객 번호와 우편번호를 알려 주세요.
    - call: {tool: verify_customer, args: {customer_no: C-1004, postcode: "48058"}}
    - call: {tool: list_orders, args: {customer_no: C-1004}}
    - say: 머그잔 세트 주문 K-8404를 취소할까요?
    - say: 그럼 탁상시계 주문 K-8405를 취소할까요?
    - call: {tool: cancel_order, args: {order_id: K-8405}}
    - say: 탁상시계 주문을 취소했습니다. 머그잔 세트는 그대로 배송됩니다.
