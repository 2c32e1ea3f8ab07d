"""Chains, and their append-only entries."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

REFUSAL = "the ledger is append-only"


def upgrade() -> None:
    op.create_table(
        "scorecard_chain",
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("taskset", sa.String),
        sa.Column("started", sa.DateTime(timezone=True), nullable=False),
        sa.Column("length", sa.Integer, nullable=False),
        sa.Column("head", sa.String, nullable=False),
    )
    op.create_table(
        "scorecard_entry",
        sa.Column("chain", sa.String, sa.ForeignKey("scorecard_chain.name"), primary_key=True),
        sa.Column("seq", sa.Integer, primary_key=True),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("hash", sa.String, nullable=False),
        sa.Column("body", sa.Text, nullable=False),
        sa.Column("evidence", sa.Text, nullable=False),
    )
    op.create_index("scorecard_entry_position", "scorecard_entry", ["chain", "position", "seq"])
    if op.get_bind().dialect.name == "postgresql":
        op.execute(
            "create function scorecard_refuse() returns trigger language plpgsql"
            f" as $$ begin raise exception '{REFUSAL}'; end $$"
        )
        op.execute(
            "create trigger scorecard_append_only before update or delete or truncate on scorecard_entry"
            " execute function scorecard_refuse()"
        )
        return
    for action in ("update", "delete"):
        op.execute(
            f"create trigger scorecard_no_{action} before {action} on scorecard_entry"
            f" begin select raise(abort, '{REFUSAL}'); end"
        )
