"""Proofs, the gate, stage instructions, autopilot, review and publishing."""
