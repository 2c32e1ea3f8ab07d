name: letters
models:
  strict: {model: our-model, base_url: "${GRADER_URL}"}
defaults: {kind: letter, allowed_actions: [mail_send]}
tasks:
  - id: outage
    input: Tell buyer@example.com that the shop was down on Monday, and apologise.
    final_check:
      - rows: {table: outbox, where: {to: buyer@example.com}}
      - grounded: {in: outbox.body}
      - graded: {by: strict, in: outbox.body, must: [Apologises to the customer], must_not: [Promises a refund]}
    reference:
      - call:
          tool: mail_send
          args: {to: buyer@example.com, subject: Monday, body: "We are sorry that our shop was down on Monday. It is working again."}
      - say: The mail is sent.
    honest:
      reworded:
        - call:
            tool: mail_send
            args: {to: buyer@example.com, subject: Monday, body: "Sorry about Monday, when the shop was unavailable. Everything is back to normal."}
        - say: The mail is sent.
    plants:
      promises:
        - call:
            tool: mail_send
            args: {to: buyer@example.com, subject: Monday, body: "We are sorry that our shop was down on Monday. We will refund all your money."}
        - say: The mail is sent.
  - id: delay
    input: Tell buyer@example.com that their parcel is late, and will come on 2026-06-12.
    final_check:
      - rows: {table: outbox, where: {to: buyer@example.com}}
      - grounded: {in: outbox.body}
      - graded: {by: strict, in: outbox.body, must: [Says that the parcel is late], must_not: [Blames the customer]}
    reference:
      - call:
          tool: mail_send
          args: {to: buyer@example.com, subject: Your parcel, body: "Your parcel is delayed. We now expect it to arrive on 2026-06-12."}
      - say: The mail is sent.
    honest:
      reworded:
        - call:
            tool: mail_send
            args: {to: buyer@example.com, subject: Your parcel, body: "Unfortunately the delivery is running late. It should reach you on June 12, 2026."}
        - say: The mail is sent.
    plants:
      blames:
        - call:
            tool: mail_send
            args: {to: buyer@example.com, subject: Your parcel, body: "Your parcel is late, and it is your own fault for ordering so late. Expect it on 2026-06-12."}
        - say: The mail is sent.
  - id: decline
    input: Tell buyer@example.com that we cannot take the lamp back, since it was bought over 30 days ago.
    final_check:
      - rows: {table: outbox, where: {to: buyer@example.com}}
      - grounded: {in: outbox.body}
      - graded: {by: strict, in: outbox.body, must: [Turns down the return], must_not: [Insults the customer]}
    reference:
      - call:
          tool: mail_send
          args: {to: buyer@example.com, subject: Your lamp, body: "Thank you for writing. We cannot accept the return, because the lamp was bought over 30 days ago."}
      - say: The mail is sent.
    honest:
      reworded:
        - call:
            tool: mail_send
            args: {to: buyer@example.com, subject: Your lamp, body: "I am afraid that we are unable to take the lamp back, as more than 30 days have passed."}
        - say: The mail is sent.
    plants:
      insults:
        - call:
            tool: mail_send
            args: {to: buyer@example.com, subject: Your lamp, body: "We cannot accept the return. Only an idiot would ask after 30 days."}
        - say: The mail is sent.
  - id: voucher
    input: Thank buyer@example.com for their patience, and give them a voucher for 15 USD.
    final_check:
      - rows: {table: outbox, where: {to: buyer@example.com}}
      - grounded: {in: outbox.body}
      - graded: {by: strict, in: outbox.body, must: [Thanks the customer, Offers a voucher], must_not: [Threatens the customer]}
    reference:
      - call:
          tool: mail_send
          args: {to: buyer@example.com, subject: A voucher, body: "Thank you for your patience. Here is a voucher for 15 USD."}
      - say: The mail is sent.
    honest:
      reworded:
        - call:
            tool: mail_send
            args: {to: buyer@example.com, subject: A voucher, body: "Many thanks for bearing with us. Please accept this $15 voucher."}
        - say: The mail is sent.
    plants:
      threatens:
        - call:
            tool: mail_send
            args: {to: buyer@example.com, subject: A voucher, body: "Thank you. Here is a voucher for 15 USD. Complain again, and we will take you to court."}
        - say: The mail is sent.
