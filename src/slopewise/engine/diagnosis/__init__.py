"""Why a run went as it did, and what to change."""
