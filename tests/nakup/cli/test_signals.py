import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

from nakup.cli.signals import log_stacks


def test_logging_stacks_does_not_disturb_a_thread_that_is_building_a_tuple(caplog):
    """Python cannot finish a tuple that something else refers to, as a list of all objects would."""
    has_begun, may_finish = threading.Event(), threading.Event()

    def items():
        has_begun.set()
        yield may_finish.wait()

    class SwitchingTask(asyncio.Task):
        def done(self):
            """The other thread gets its turn while the tasks are looked for."""
            may_finish.set()
            building.exception()
            return super().done()

    async def crawl():
        await asyncio.sleep(0)
        log_stacks()

    async def run():
        await SwitchingTask(crawl())

    with ThreadPoolExecutor(1) as threads:
        building = threads.submit(tuple, items())
        has_begun.wait()
        try:
            asyncio.run(run())
        finally:
            may_finish.set()
    assert building.result() == (True,)
    assert any(line.startswith("Task ") and "in crawl" in line for line in caplog.messages)
