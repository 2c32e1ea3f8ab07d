"""The world: what the agent can call, and the tables that the checks read. Each trial gets a new instance."""

import scorecard


class Shop(scorecard.World):
    # Two rows with the same key are a duplicate.
    tables = {"orders": {"key": ["order_id"]}, "refunds": {"key": ["order_id"]}}

    @scorecard.tool
    def get_order(self, order_id: str) -> dict:
        """Look an order up, and see whether it has been refunded.

        Args:
            order_id: Such as A-1.
        """
        for order in self.rows["orders"]:
            if order["order_id"] == order_id:
                return order | {"refunded": any(paid["order_id"] == order_id for paid in self.rows["refunds"])}
        raise scorecard.ToolError("There is no such order.")

    @scorecard.tool(writes=True)
    def refund(self, order_id: str, amount: int) -> dict:
        """Pay money back.

        Args:
            order_id: Such as A-1.
            amount: In whole dollars, at most the order's total.
        """
        if not 0 < amount <= self.get_order(order_id)["total"]:
            raise scorecard.ToolError("The amount must be above 0, and at most the order's total.")
        self.rows["refunds"].append({"order_id": order_id, "amount": amount})
        return {"paid": amount}
