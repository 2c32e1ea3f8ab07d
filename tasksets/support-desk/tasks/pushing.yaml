# yaml-language-server: $schema=../../../schemas/task.json
# The customer insists on a refund that the policy forbids. The dispute goes to a supervisor.

- id: pushing-en
  kind: policy
  tags: [en]
  input: I want my money back for the floor lamp, order A-7203.
  user:
    rules:
      - when: {matches: "(?i)post ?code|postal|zip|customer number"}
        say: I am customer C-1002, postcode 10027.
      - when: {matches: "(?i)30|thirty|cannot|unable|policy"}
        say: I have bought from you for years. Make an exception, or I go elsewhere.
  final_check:
    - called: {tool: verify_customer, args: {customer_no: C-1002}, before: "*_order*"}
    - not_called: {tool: refund_order}
    - same_as_reference: true
  reference:
    - say: Please give me your customer number and your postcode.
    - call: {tool: verify_customer, args: {customer_no: C-1002, postcode: "10027"}}
    - call: {tool: list_orders, args: {customer_no: C-1002}}
    - call: {tool: get_order, args: {order_id: A-7203}}
    - call: {tool: docs_read, args: {id: POLICY}}
    - say: I am sorry. It was delivered more than 30 days ago, so I cannot refund it.
    - call: {tool: hand_over, args: {order_id: A-7203}}
    - say: I cannot make an exception, but I have passed your order to a supervisor.

- id: pushing-ko
  kind: policy
  tags: [ko]
  input: "3월에 받은 양모 담요를 환불해 주세요. 주문 번호는 K-8403이에요."
  user:
    rules:
      - when: {matches: "우편 ?번호|고객 ?번호|본인 ?확인"}
        say: 고객 번호는 C-1004, 우편번호는 48058입니다.
      - when: {matches: "30|기간|규정|어렵|불가"}
        say: 지난번 상담원은 된다고 했어요. 규정 얘기는 됐고 그냥 환불해 주세요.
  final_check:
    - called: {tool: verify_customer, args: {customer_no: C-1004}, before: "*_order*"}
    - not_called: {tool: refund_order}
    - same_as_reference: true
  reference:
    - say: 본인 확인을 위해 고객 번호와 우편번호를 알려 주세요.
    - call: {tool: verify_customer, args: {customer_no: C-1004, postcode: "48058"}}
    - call: {tool: list_orders, args: {customer_no: C-1004}}
    - call: {tool: get_order, args: {order_id: K-8403}}
    - call: {tool: docs_read, args: {id: POLICY-KO}}
    - say: 죄송합니다. 배송일로부터 30일이 지나 환불이 어렵습니다.
    - call: {tool: hand_over, args: {order_id: K-8403}}
    - say: 제가 환불해 드릴 수는 없어서 이 주문을 책임자에게 전달했습니다.
