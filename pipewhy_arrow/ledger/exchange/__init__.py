"""What the ledger issues and hands on."""
