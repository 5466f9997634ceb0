"""Parts that several learners share: replay storage, value supports and distributions."""
