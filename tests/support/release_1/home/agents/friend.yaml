format: 1
introduction: You are a friend.
memory: true
