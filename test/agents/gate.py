import asyncio
from os.path import exists


async def gate_opened(file):
    """Waits for the test to create `file`, if one is named."""
    while file and not exists(file):
        await asyncio.sleep(0.01)
