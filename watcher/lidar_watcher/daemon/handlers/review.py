"""`harness_review`."""

from lidar_watcher.daemon.handlers.context import Channel, Service
from lidar_watcher.protocol.requests import ReviewWork


async def handle(service: Service, request: ReviewWork, channel: Channel) -> None:
    live = await service.sessions.open(request, implicit=True)
    service.reviews.warm()
    async with service.sessions.consult(live, service.config.wait, channel.progress) as view:
        review = await service.reviews.of(
            view, files=request.files, scan_secrets=request.scan_git_diff, with_style=True
        )
    await channel.reply(review.as_answer())
