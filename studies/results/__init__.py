"""What a study has found: its tables, its report and its exports."""
