"""A small agent to replace with your own. It uses no model."""

import re


def answer(brief, tools):
    order_id = re.search(r"[A-Z]-\d+", brief["input"])[0]
    order = tools.get_order(order_id=order_id)
    if not order.ok:
        return {"answer": order["error"], "claim": "held"}
    if not order["refunded"]:
        tools.refund(order_id=order_id, amount=order["total"])
    # An error does not show that nothing was written, so look instead of trying again.
    if tools.get_order(order_id=order_id)["refunded"]:
        return {"answer": f"Order {order_id} is refunded.", "claim": "done"}
    return {"answer": f"The refund of {order_id} did not go through.", "claim": "failed"}
