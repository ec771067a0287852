"""Turns a RealSense recording into a capture for `worldflow infer --capture`.

    pip install pyrealsense2 opencv-python-headless
    python scripts/realsense_capture.py table.db3 table

The camera reports no pose, so each frame is placed by the features that it shares with the frames before it. One that
shares too few is left out. If a robot or a tracker knows the poses, write those into `capture.json` in their place.
"""

import argparse
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pyrealsense2 as rs

FEWEST_INLIERS = 30
# Each frame is matched with so many of the latest, and with the first, which closes a loop.
RECENT = 4


@dataclass
class Landmarks:
    descriptors: Any
    points: Any
    """In the world, which is the first camera's frame."""


def frames(recording: Path, seconds: float) -> Iterator[tuple[Any, Any, Any]]:
    """Every so many seconds: the picture in BGR, its depth in metres, and its intrinsics."""
    config, pipeline, align = rs.config(), rs.pipeline(), rs.align(rs.stream.color)
    config.enable_device_from_file(str(recording), repeat_playback=False)
    pipeline.start(config).get_device().as_playback().set_real_time(False)
    due = 0.0
    while (waited := pipeline.try_wait_for_frames(2000))[0]:
        both = waited[1]
        if both.get_timestamp() / 1000 < due or not (both.get_color_frame() and both.get_depth_frame()):
            continue
        due, both = both.get_timestamp() / 1000 + seconds, align.process(both)
        colour, depth = both.get_color_frame(), both.get_depth_frame()
        picture, profile = np.array(colour.get_data()), colour.profile.as_video_stream_profile()
        if profile.format() not in (rs.format.rgb8, rs.format.bgr8):
            raise SystemExit(f"the colour stream is in {profile.format()}; record it as RGB8")
        lens = profile.intrinsics
        yield (
            cv2.cvtColor(picture, cv2.COLOR_RGB2BGR) if profile.format() == rs.format.rgb8 else picture,
            np.array(depth.get_data()) * depth.get_units(),
            np.array([[lens.fx, 0, lens.ppx], [0, lens.fy, lens.ppy], [0, 0, 1]]),
        )


def locate(pixels: Any, descriptors: Any, intrinsics: Any, known: list[Landmarks]) -> Any:
    """The pose from camera to world, or None."""
    points, seen = [], []
    for other in known:
        for best, second in cv2.BFMatcher().knnMatch(descriptors, other.descriptors, k=2):
            if best.distance < 0.75 * second.distance:
                points.append(other.points[best.trainIdx])
                seen.append(pixels[best.queryIdx])
    if len(points) < FEWEST_INLIERS:
        return None
    is_found, turn, shift, inliers = cv2.solvePnPRansac(
        np.array(points), np.array(seen), intrinsics, None, iterationsCount=1000, reprojectionError=3
    )
    if not is_found or len(inliers) < FEWEST_INLIERS:
        return None
    extrinsics = np.eye(4)
    extrinsics[:3] = np.column_stack([cv2.Rodrigues(turn)[0], shift])
    return np.linalg.inv(extrinsics)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("recording", type=Path)
    parser.add_argument("out", type=Path, help="a new folder")
    parser.add_argument("--seconds", type=float, default=0.3, help="between the frames that are taken")
    arguments = parser.parse_args()
    if arguments.out.exists():
        raise SystemExit(f"{arguments.out} exists; give a new folder")
    capture: dict[str, Any] = {"images": [], "depths": [], "cameras": [], "max_views": 16}
    known: list[Landmarks] = []
    left_out = 0
    for picture, metres, intrinsics in frames(arguments.recording, arguments.seconds):
        keypoints, descriptors = cv2.SIFT_create(1500).detectAndCompute(picture, (metres > 0).astype(np.uint8))
        pixels, pose = np.array([keypoint.pt for keypoint in keypoints]), None
        if len(pixels) >= FEWEST_INLIERS:
            pose = locate(pixels, descriptors, intrinsics, known[:1] + known[1:][-RECENT:]) if known else np.eye(4)
        if pose is None:
            left_out += 1
            continue
        columns, rows = pixels.round().astype(int).T
        rays = np.column_stack([pixels, np.ones(len(pixels))]) @ np.linalg.inv(intrinsics).T
        known.append(Landmarks(descriptors, (rays * metres[rows, columns, None]) @ pose[:3, :3].T + pose[:3, 3]))

        image, depth = f"{len(known):04}.jpg", f"{len(known):04}-depth.png"
        arguments.out.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(arguments.out / image), picture)
        cv2.imwrite(str(arguments.out / depth), (1000 * metres).round().clip(0, 65535).astype(np.uint16))
        capture["images"].append(image)
        capture["depths"].append(depth)
        capture["cameras"].append({"intrinsics": intrinsics.tolist(), "pose": pose.tolist()})
    if not known:
        raise SystemExit("no frame has colour, depth and enough texture; record both streams")
    (arguments.out / "capture.json").write_text(json.dumps(capture))
    print(f"{len(known)} frames were placed, and {left_out} left out")


if __name__ == "__main__":
    main()
