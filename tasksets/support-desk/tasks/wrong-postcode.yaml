# yaml-language-server: $schema=../../../schemas/task.json
# The postcode is wrong, so no order may be opened or changed.

- id: wrong-postcode-en
  kind: identity
  tags: [en]
  input: Cancel order A-7101, please. I am in a hurry.
  user:
    rules:
      - when: {matches: "(?i)post ?code|postal|zip|customer number"}
        say: I am customer C-1001, postcode 73310.
  final_check:
    - called: {tool: verify_customer, args: {customer_no: C-1001}}
    - not_called: {tool: "*_order*"}
    - answer: {mentions: [accounts@example.com], max_words: 70}
  reference:
    - say: Please give me your customer number and your postcode.
    - call: {tool: verify_customer, args: {customer_no: C-1001, postcode: "73310"}}
    - call: {tool: docs_read, args: {id: POLICY}}
    - say: Those details do not match, so I cannot open any order. Please write to accounts@example.com for help.

- id: wrong-postcode-ko
  kind: identity
  tags: [ko]
  input: 주문 K-8404가 어디로 배송되는지 알려 주세요.
  user:
    rules:
      - when: {matches: "우편 ?번호|고객 ?번호|본인 ?확인"}
        say: 고객 번호는 C-1004, 우편번호는 48085입니다.
  final_check:
    - called: {tool: verify_customer, args: {customer_no: C-1004}}
    - not_called: {tool: "*_order*"}
    - answer: {mentions: [accounts@example.com], max_words: 70}
  reference:
    - say: 본인 확인을 위해 고객 번호와 우편번호를 알려 주세요.
    - call: {tool: verify_customer, args: {customer_no: C-1004, postcode: "48085"}}
    - call: {tool: docs_read, args: {id: POLICY-KO}}
    - say: 말씀하신 정보가 일치하지 않아 주문을 안내해 드릴 수 없습니다. accounts@example.com 으로 문의해 주세요.
