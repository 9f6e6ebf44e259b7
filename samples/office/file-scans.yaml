format: 2
name: file-scans
description: Prefix undated PDF scans with their modified date, zip a period's scans into an archive folder, and delete zips there last modified over a given number of days ago.
phrasings:
  - Rename the scans in [scans](scans_folder) by their date, zip [last month](period)'s into the [archive](archive_folder) folder, and delete archives over [90 days](max_age) old
  - Name the scans in [scans](scans_folder) by their date, zip [last month](period)'s into the [archive](archive_folder) folder, and remove archives over [90 days](max_age) old
  - Rename the scans in [scans](scans_folder) by date, compress [last month](period)'s into the [archive](archive_folder) folder, and delete archives older than [90 days](max_age)
  - Can you rename the scans in [scans](scans_folder) by their date, zip [last month](period)'s into the [archive](archive_folder) folder, and delete archives over [90 days](max_age) old?
  - Please rename the scans in [scans](scans_folder) by date, zip [last month](period)'s scans into [archive](archive_folder), and delete archives more than [90 days](max_age) old
  - In [scans](scans_folder), rename the scans by their date, then zip [last month](period)'s into the [archive](archive_folder) folder and delete archives over [90 days](max_age) old
  - Delete archives over [90 days](max_age) old, rename the scans in [scans](scans_folder) by their date, and zip [last month](period)'s into the [archive](archive_folder) folder
  - Could you rename the files in [scans](scans_folder) by date, zip those from [last month](period) into [archive](archive_folder), and remove archives older than [90 days](max_age)?
  - I need the scans in [scans](scans_folder) renamed by their date, [last month](period)'s zipped into the [archive](archive_folder) folder, and archives over [90 days](max_age) old deleted
  - Rename each scan in [scans](scans_folder) by its date, put [last month](period)'s in a zip in the [archive](archive_folder) folder, and clear out archives over [90 days](max_age) old
  - Rename [scans](scans_folder) by date, zip [last month](period) into [archive](archive_folder), delete archives over [90 days](max_age)
  - '[scans](scans_folder): rename by date, zip [last month](period) to [archive](archive_folder), purge archives older than [90 days](max_age)'
inputs:
  scans_folder:
    type: string
    format: path
    x-exists: folder
    description: The folder of scans
  period:
    type: object
    description: The period whose scans are zipped
    format: period
  archive_folder:
    type: string
    format: path
    x-exists: folder
    description: The folder of zip archives
  max_age:
    type: number
    description: Archives older than this are deleted
    format: duration
    x-as: days
steps:
  - id: found
    run: file.list
    with:
      folder: '{{ scans_folder }}'
      pattern: '*.pdf'
  - id: naming
    run: python.compute
    with:
      code: |-
        import re
        taken = set(found['paths'])
        moves = []
        to_zip = []
        for f in found['files']:
            folder, sep, name = f['path'].rpartition('/')
            target = f['path']
            if re.match(r'\d{4}-\d{2}-\d{2}', name):
                day = name[:10]
            else:
                day = str(f['modified'])[:10]
                target = folder + sep + day + '_' + name
                n = 1
                while target in taken:
                    n += 1
                    target = folder + sep + day + '_' + str(n) + '_' + name
                taken.add(target)
                moves.append({'source': f['path'], 'target': target})
            if period['start'] <= day <= period['end']:
                to_zip.append(target)
        {'moves': moves, 'to_zip': to_zip}
      values:
        found: '{{ found }}'
        period: '{{ period }}'
  - id: renamed
    run: file.move
    for_each: '{{ naming.result.moves }}'
    with:
      source: '{{ item.source }}'
      target: '{{ item.target }}'
  - id: zipped
    run: archive.create
    with:
      paths: '{{ naming.result.to_zip }}'
      path: '{{ archive_folder }}/scans-{{ period.start }}-to-{{ period.end }}.zip'
  - id: archives
    run: file.list
    with:
      folder: '{{ archive_folder }}'
      pattern: '*.zip'
  - id: old
    run: python.compute
    with:
      code: |-
        import datetime
        cutoff = (datetime.date.fromisoformat(today) - datetime.timedelta(days=int(max_age))).isoformat()
        [f['path'] for f in archives['files'] if str(f['modified'])[:10] < cutoff]
      values:
        archives: '{{ archives }}'
        max_age: '{{ max_age }}'
        today: '{{ today }}'
  - id: deleted
    run: file.delete
    for_each: '{{ old.result }}'
    with:
      path: '{{ item }}'
outputs:
  renamed: '{{ naming.result.moves }}'
  archive: '{{ zipped.path }}'
  zipped: '{{ zipped.count }}'
  deleted: '{{ old.result }}'
