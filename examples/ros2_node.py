"""A ROS 2 node that answers questions about the table in front of an RGB-D camera. It has not been run.

    python examples/ros2_node.py --ros-args -p world_frame:=base_link -r color:=/camera/color/image_raw \
        -r depth:=/camera/aligned_depth_to_color/image_raw -r camera_info:=/camera/color/camera_info

The service `~/look` adds the latest frame, and `~/forget` starts a new table. Text on `~/question` gets its answer's
JSON on `~/answer`, and any pose to look from on `~/next_view`, as that of the camera's optical frame.
"""

import json
from typing import Any

import message_filters
import numpy as np
import rclpy
import tf2_ros
from cv_bridge import CvBridge
from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import String
from std_srvs.srv import Trigger

import worldflow


class TableNode(Node):
    def __init__(self) -> None:
        super().__init__("worldflow")
        self.world = self.declare_parameter("world_frame", "base_link").value
        self.model = worldflow.load()
        self.table = self.model.begin()
        self.latest: tuple[Any, ...] | None = None

        self.transforms = tf2_ros.Buffer()
        self.listener = tf2_ros.TransformListener(self.transforms, self)
        topics = [(Image, "color"), (Image, "depth"), (CameraInfo, "camera_info")]
        inputs = [message_filters.Subscriber(self, *topic, qos_profile=qos_profile_sensor_data) for topic in topics]
        self.frames = message_filters.ApproximateTimeSynchronizer(inputs, queue_size=5, slop=0.02)
        self.frames.registerCallback(self.keep)

        self.create_service(Trigger, "~/look", self.look)
        self.create_service(Trigger, "~/forget", self.forget)
        self.create_subscription(String, "~/question", self.ask, 10)
        self.answers = self.create_publisher(String, "~/answer", 10)
        self.next_views = self.create_publisher(PoseStamped, "~/next_view", 10)

    def keep(self, *frame: Any) -> None:
        header = frame[0].header
        if self.transforms.can_transform(self.world, header.frame_id, rclpy.time.Time.from_msg(header.stamp)):
            self.latest = (*frame, self.pose(header))

    def pose(self, header: Any) -> Any:
        found = self.transforms.lookup_transform(self.world, header.frame_id, rclpy.time.Time.from_msg(header.stamp))
        turn, shift, pose = found.transform.rotation, found.transform.translation, np.eye(4)
        pose[:3, :3] = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).as_matrix()
        pose[:3, 3] = shift.x, shift.y, shift.z
        return pose

    def look(self, _: Any, response: Any) -> Any:
        try:
            if self.latest is None:
                raise ValueError(f"no frame with a pose in {self.world} has come yet")
            colour, depth, camera, pose = self.latest
            response.message = self.table.add(
                CvBridge().imgmsg_to_cv2(colour, "rgb8"),
                depth=CvBridge().imgmsg_to_cv2(depth),
                intrinsics=np.reshape(camera.k, (3, 3)),
                distortion=camera.d if any(camera.d) else None,
                pose=pose,
            )
            response.success = True
        except ValueError as error:
            response.message = str(error)
        return response

    def forget(self, _: Any, response: Any) -> Any:
        self.table, response.success = self.model.begin(), True
        return response

    def ask(self, question: Any) -> None:
        try:
            answer = self.table.ask(question.data)
        except ValueError as error:
            self.answers.publish(String(data=json.dumps({"error": str(error)})))
            return
        self.answers.publish(String(data=json.dumps(answer.to_dict())))
        if answer.next_view and answer.next_view.pose:
            pose, message = np.array(answer.next_view.pose), PoseStamped()
            message.header.frame_id, message.header.stamp = self.world, self.get_clock().now().to_msg()
            position, turn = message.pose.position, message.pose.orientation
            position.x, position.y, position.z = pose[:3, 3].tolist()
            turn.x, turn.y, turn.z, turn.w = Rotation.from_matrix(pose[:3, :3]).as_quat().tolist()
            self.next_views.publish(message)


if __name__ == "__main__":
    rclpy.init()
    rclpy.spin(TableNode())
