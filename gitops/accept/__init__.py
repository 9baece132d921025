"""What accepting drift means, and the edits that may say it. Pure: `workflows` tries them out."""
