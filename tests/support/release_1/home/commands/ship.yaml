format: 1
name: ship
inputs:
  order: {type: string}
  city: {type: string, default: Oslo}
steps:
  - {id: bill, run: pay, with: {to: "bill-{{ order }}"}}
  - {id: place, run: locate, with: {city: "{{ city }}"}}
  - {id: send, run: pay, with: {to: "send-{{ order }}-{{ place.result }}"}}
