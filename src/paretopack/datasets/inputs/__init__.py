"""What a row holds beside its text, for the APIs without tokens: documents, a recording or tensors."""
