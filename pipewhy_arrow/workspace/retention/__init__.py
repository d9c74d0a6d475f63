"""What ``gc`` keeps of the past."""
