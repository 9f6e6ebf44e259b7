format: 2
name: file-scans
description: Prefix undated PDF <scans_folder> with their modified date, zip a period's <scans_folder> into an <archive_folder> folder, and delete zips there last modified over a given number of days ago.
phrasings:
  - Rename the [scans](scans_folder) in [scans](scans_folder) by their date, zip last month's into the [archive](archive_folder) folder, and delete archives over [90 days](max_age) old
  - Rename the scans in [scans](scans_folder) by their date, zip [last month](period)'s into the [archive](archive_folder) folder, and delete archives over [90 days](max_age) old
  - Name the scans in [scans](scans_folder) by date, zip those from [last month](period) into [archive](archive_folder), and remove archives older than [90 days](max_age)
  - '[scans](scans_folder): rename by date, zip [last month](period) to [archive](archive_folder), purge zips over [90 days](max_age) old'
  - Put dates on the scan names in [scans](scans_folder), bundle [last month](period)'s as a zip in [archive](archive_folder), then delete archives more than [90 days](max_age) old
  - Can you rename the scans in [scans](scans_folder) by date, zip up [last month](period)'s in [archive](archive_folder) and clear out archives older than [90 days](max_age)?
  - 'Tidy [scans](scans_folder): date the file names, zip the scans of [last month](period) into [archive](archive_folder), and drop archives past [90 days](max_age)'
  - date-rename [scans](scans_folder), zip [last month](period) into [archive](archive_folder), prune archives older than [90 days](max_age)
  - After renaming each scan in [scans](scans_folder) by its date, compress [last month](period)'s into [archive](archive_folder) and delete any archive over [90 days](max_age) old
  - Give the scans in [scans](scans_folder) dated names, save a zip of [last month](period)'s to [archive](archive_folder), and get rid of archives there older than [90 days](max_age)
inputs:
  scans_folder:
    type: string
    format: path
    x-exists: folder
    description: The folder of scans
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
  period:
    type: object
    description: The period whose scans are zipped
    format: period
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
        taken = set(f['path'] for f in found['files'])
        moves = []
        to_zip = []
        for f in sorted(found['files'], key=lambda f: f['path']):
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
      path: '{{ archive_folder }}/{{ scans_folder }}-{{ period.start }}-to-{{ period.end }}.zip'
  - id: archives
    run: file.list
    with:
      folder: '{{ archive_folder }}'
      pattern: '*.zip'
  - id: expired
    run: python.compute
    with:
      code: |-
        import datetime
        current = datetime.date.fromisoformat(today)
        [f['path'] for f in archives['files'] if (current - datetime.date.fromisoformat(str(f['modified'])[:10])).days > max_age]
      values:
        archives: '{{ archives }}'
        max_age: '{{ max_age }}'
        today: '{{ today }}'
  - id: removed
    run: file.delete
    for_each: '{{ expired.result }}'
    with:
      path: '{{ item }}'
outputs:
  renamed: '{{ naming.result.moves }}'
  archive: '{{ zipped.path }}'
  zipped: '{{ zipped.count }}'
  deleted: '{{ expired.result }}'
