# A small CPU head and autoscaling spot GPU workers on AWS. docs/cluster.md walks through it,
# and says how to get the two values marked REPLACE.
cluster_name: impasto
auth_mode: token
max_workers: 16
upscaling_speed: 1.0
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    resources: { CPU: 0 } # it plans and schedules, and paints nothing
    node_config:
      InstanceType: m6i.xlarge
      ImageId: &image ami-REPLACE # Ubuntu 24.04 with NVIDIA's driver
      # Without a group of its own, Ray makes one that opens SSH to the world.
      SecurityGroupIds: &groups [sg-REPLACE]
      IamInstanceProfile: { Name: impasto-head }
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs: { VolumeSize: 128, VolumeType: gp3 }
  gpu:
    min_workers: 0
    max_workers: 16
    # Many cores to the GPU, because decoding, face finding and canvas encoding run on them.
    resources: { CPU: 16, GPU: 1 }
    node_config:
      InstanceType: g6.4xlarge
      ImageId: *image
      SecurityGroupIds: *groups
      IamInstanceProfile: { Name: impasto-worker }
      InstanceMarketOptions: { MarketType: spot }
      BlockDeviceMappings: *disk

# `pip wheel --no-deps -w dist .` puts the package here, so that nothing else of the checkout is uploaded.
file_mounts:
  ~/dist: dist

setup_commands:
  - sudo apt-get -o DPkg::Lock::Timeout=600 update
  - sudo apt-get -o DPkg::Lock::Timeout=600 install -y python3-venv python3-dev gcc libgl1 libglib2.0-0 tmux
  - test -d ~/venv || python3 -m venv ~/venv
  - grep -q venv/bin ~/.bashrc || echo 'export PATH="$HOME/venv/bin:$PATH"' >> ~/.bashrc
  - ~/venv/bin/pip install "$(ls ~/dist/impasto-*.whl)[s3]" boto3 "ray[default]"
head_setup_commands: []
worker_setup_commands: []

head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536;
    ray start --head --port=6379 --object-manager-port=8076 --include-dashboard=false
    --disable-usage-stats --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379 --object-manager-port=8076 --disable-usage-stats
