import os

# A developer's own settings must not make LangChain report these runs to anyone.
for variable in [name for name in os.environ if name.startswith(("LANGCHAIN_", "LANGSMITH_"))]:
    del os.environ[variable]
