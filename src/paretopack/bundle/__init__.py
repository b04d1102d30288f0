"""The archive, its signatures and their verification."""
