"""Working documents: Yjs documents whose updates are ops. pycrdt is imported only when one is opened."""
